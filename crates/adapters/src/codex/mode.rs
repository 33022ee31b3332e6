//! A thread's sandbox and approvals: as recorded, as shown, and as options that are no wider.

use std::path::Path;

use serde_json::json;
use unhalt_core::launch::is_plain_id;
use unhalt_core::{Access, Permissions};

use super::record::Fields;

/// Codex's options, and settings after `-c`, that choose a sandbox. `-a` chooses none, and outranks
/// the policy passed here.
pub const OPTIONS: [&str; 8] = [
    "-s",
    "--sandbox",
    "--approve-for-me",
    "--full-auto",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
    "sandbox_mode",
    "default_permissions",
];

const READ_ONLY: &str = "read-only";
const WORKSPACE_WRITE: &str = "workspace-write";
const FULL_ACCESS: &str = "danger-full-access";
const NEVER: &str = "never";
const ON_REQUEST: &str = "on-request";
const UNTRUSTED: &str = "untrusted";
const AUTO_REVIEW: &str = "auto-review";
const PLAN: &str = "plan";
const PROFILE: &str = "profile=";
/// The switches of `workspace-write`: each one's word here, and its name in Codex.
const SWITCHES: [(&str, &str); 3] = [
    ("network", "network_access"),
    ("no-tmp", "exclude_slash_tmp"),
    ("no-tmpdir", "exclude_tmpdir_env_var"),
];

/// Written as its words and then its folders: `workspace-write on-request network ["/srv/data"]`.
pub struct Mode {
    /// The first is the sandbox.
    words: Vec<String>,
    /// Writable beside the thread's own.
    folders: Vec<String>,
}

impl Mode {
    /// The mode in a turn's settings.
    pub fn read(settings: &Fields) -> Option<Self> {
        let policy = settings.object("sandbox_policy");
        let sandbox = match policy.word(if policy.has("mode") { "mode" } else { "type" }) {
            "" => return None,
            "external-sandbox" => FULL_ACCESS,
            sandbox => sandbox,
        };
        let mut words = vec![sandbox, settings.word("approval_policy")];
        let switched_on = SWITCHES.iter().filter(|(_, name)| policy.get(name) == Some(true));
        words.extend(switched_on.map(|(word, _)| *word));
        words.extend((settings.word("approvals_reviewer") == "auto_review").then_some(AUTO_REVIEW));
        words.extend((settings.object("collaboration_mode").word("mode") == PLAN).then_some(PLAN));
        // The built-in profiles, which start with a colon, are just the sandboxes.
        let profile = settings.object("active_permission_profile").text("id");
        let profile = profile.filter(|id| !id.starts_with(':'));
        let profile = profile.map(|id| format!("{PROFILE}{}", id.replace(' ', "+")));
        words.extend(profile.as_deref());
        words.retain(|word| !word.is_empty());
        Some(Self { folders: policy.get("writable_roots").unwrap_or_default(), ..Self::of(words) })
    }

    fn of<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { words: words.into_iter().map(String::from).collect(), folders: Vec::new() }
    }

    fn parse(text: &str) -> Self {
        let (words, folders) = text.split_at(text.find(" [").unwrap_or(text.len()));
        let folders = serde_json::from_str(folders).unwrap_or_default();
        Self { folders, ..Self::of(words.split(' ')) }
    }

    /// Its own recorded mode if that is given and within `access`, else the mode that `access` means.
    pub fn granted(permissions: &Permissions) -> Self {
        let native = permissions.native.as_deref().map(Self::parse);
        native.filter(|mode| mode.access() <= permissions.access).unwrap_or_else(|| {
            Self::of(match permissions.access {
                Access::ReadOnly => [READ_ONLY, NEVER],
                Access::Ask => [READ_ONLY, ON_REQUEST],
                Access::Edit => [WORKSPACE_WRITE, ON_REQUEST],
                Access::Bypass => [FULL_ACCESS, NEVER],
            })
        })
    }

    /// A new thread cannot start in plan mode, so the sandbox takes its place.
    pub fn in_new_thread(self) -> Self {
        if self.has(PLAN) { Self::of([READ_ONLY, self.approvals()]) } else { self }
    }

    /// Whether only plan mode keeps the agent from changing files.
    pub fn is_held_by_plan_mode(&self) -> bool {
        self.has(PLAN) && self.sandbox() != READ_ONLY
    }

    pub fn permissions(&self) -> Permissions {
        let folders = (!self.folders.is_empty()).then(|| format!(" {}", json!(self.folders)));
        let native = self.words.join(" ") + &folders.unwrap_or_default();
        Permissions { access: self.access(), native: Some(native) }
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn access(&self) -> Access {
        match self.sandbox() {
            _ if self.has(PLAN) => Access::ReadOnly,
            FULL_ACCESS => Access::Bypass,
            WORKSPACE_WRITE => Access::Edit,
            _ if self.has(NEVER) => Access::ReadOnly,
            _ => Access::Ask,
        }
    }

    fn sandbox(&self) -> &'static str {
        match self.words[0].as_str() {
            // It asked before every change. Codex no longer has it, and only `read-only` does that.
            _ if self.has(UNTRUSTED) => READ_ONLY,
            // Plan mode can be left, and a bypass is passed only on request.
            FULL_ACCESS if self.has(PLAN) => WORKSPACE_WRITE,
            FULL_ACCESS => FULL_ACCESS,
            WORKSPACE_WRITE => WORKSPACE_WRITE,
            _ => READ_ONLY,
        }
    }

    fn approvals(&self) -> &'static str {
        if self.has(NEVER) { NEVER } else { ON_REQUEST }
    }

    /// Every part is spelt out, since today's configuration may be wider than the run's was. A
    /// setting that is among the user's own words is left to them.
    pub fn options(&self, own_words: &[String]) -> Vec<String> {
        let mut options = Vec::new();
        let mut settings = Vec::new();
        match self.words.iter().find_map(|word| word.strip_prefix(PROFILE)) {
            // `--sandbox` would drop the profile's own restrictions, such as unreadable paths.
            Some(name) if is_plain_id(name) => {
                settings.push(("default_permissions".into(), format!("'{name}'")));
            }
            Some(_) => options.extend(["--sandbox".into(), READ_ONLY.into()]),
            None => {
                options.extend(["--sandbox".into(), self.sandbox().into()]);
                if self.sandbox() == WORKSPACE_WRITE {
                    settings = self.workspace_settings();
                }
            }
        }
        settings.push(("approval_policy".into(), self.approvals().into()));
        if !self.has(AUTO_REVIEW) {
            settings.push(("approvals_reviewer".into(), "user".into()));
        }
        for (key, value) in settings {
            if !own_words.iter().any(|word| is_setting(word, &key)) {
                options.extend(["--config".into(), format!("{key}={value}")]);
            }
        }
        options
    }

    fn workspace_settings(&self) -> Vec<(String, String)> {
        let is_plain =
            |path: &&String| Path::new(path).has_root() && !path.contains(char::is_control);
        // Without control characters, a JSON array of strings is a TOML one too.
        let folders = json!(self.folders.iter().filter(is_plain).collect::<Vec<_>>());
        let switches = SWITCHES.map(|(word, name)| (name, json!(self.has(word))));
        let settings = switches.into_iter().chain([("writable_roots", folders)]);
        settings
            .map(|(name, value)| (format!("sandbox_workspace_write.{name}"), value.to_string()))
            .collect()
    }
}

/// `KEY=VALUE`, by itself or joined to its option.
fn is_setting(word: &str, key: &str) -> bool {
    let setting = ["--config=", "-c=", "-c"].iter().find_map(|option| word.strip_prefix(option));
    setting.unwrap_or(word).split_once('=').is_some_and(|(name, _)| name.trim() == key)
}
