//! The brief's Handlebars template, built in or the user's own.

use std::sync::LazyLock;

use handlebars::{Handlebars, RenderError, TemplateError};
use serde_json::Value;

/// Compiling takes time quadratic in a template's length, so it is cut at these lines.
const PART_BREAK: &str = "{{!-- part --}}\n";

pub static BUILT_IN: LazyLock<Template> = LazyLock::new(|| {
    Template::compile(include_str!("../../templates/brief.md.hbs")).expect("a valid template")
});

pub struct Template {
    registry: Handlebars<'static>,
    parts: Vec<String>,
}

impl Template {
    pub fn compile(text: &str) -> Result<Self, TemplateError> {
        let mut template = Self { registry: Handlebars::new(), parts: Vec::new() };
        template.registry.register_escape_fn(handlebars::no_escape);
        for (number, part) in (1..).zip(text.split(PART_BREAK)) {
            let name = format!("part {number}");
            template.registry.register_template_string(&name, part)?;
            template.parts.push(name);
        }
        Ok(template)
    }

    pub fn render(&self, data: Value) -> Result<String, RenderError> {
        let context = data.into();
        self.parts.iter().map(|name| self.registry.render_with_context(name, &context)).collect()
    }
}
