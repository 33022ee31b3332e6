//! One line of a transcript, as Claude Code writes it.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use unhalt_core::jsonl::{Field, Line};

/// The fields of every type of record that matters.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Field<'a>,
    pub timestamp: Field<'a>,

    // Records of the conversation's tree.
    pub uuid: Field<'a>,
    pub parent_uuid: Field<'a>,
    pub is_sidechain: Field<'a>,
    pub session_id: Field<'a>,
    pub cwd: Field<'a>,
    pub git_branch: Field<'a>,
    pub version: Field<'a>,
    pub slug: Field<'a>,
    pub forked_from: Field<'a>,
    pub message: Message<'a>,
    pub attachment: Attachment<'a>,

    // `user`
    pub origin: Field<'a>,
    pub is_meta: Field<'a>,
    pub is_compact_summary: Field<'a>,
    pub queue_transcript_only: Field<'a>,
    pub permission_mode: Field<'a>,
    pub plan_content: Field<'a>,
    pub tool_use_result: Field<'a>,
    pub tool_ends_turn: Field<'a>,
    pub tool_call_ended: Field<'a>,
    pub tool_denial_kind: Field<'a>,
    pub tool_denial_before_run: Field<'a>,

    // `assistant`
    pub request_session_id: Field<'a>,
    pub is_aborted_mid_stream: Field<'a>,
    pub is_api_error_message: Field<'a>,
    pub error: Field<'a>,
    pub api_error: Field<'a>,
    pub api_error_status: Field<'a>,
    pub api_error_params: Field<'a>,
    pub quota_limits: Field<'a>,

    // `system`
    pub subtype: Field<'a>,
    pub logical_parent_uuid: Field<'a>,
    pub compact_metadata: Field<'a>,
    pub pending_background_agent_count: Field<'a>,
    pub pending_workflow_count: Field<'a>,

    // `call-started`
    pub tool_use_id: Field<'a>,
    pub name: Field<'a>,
    pub input: Field<'a>,

    // `queue-operation`
    pub operation: Field<'a>,
    pub content: Field<'a>,

    /// Of a `declined-call`.
    pub call: Field<'a>,
    /// Of a `cost-state`.
    #[serde(rename = "totalCostUSD")]
    pub total_cost_usd: Field<'a>,
    /// Of a `relocated`.
    pub relocated_cwd: Field<'a>,
    /// Of a `worktree-state`.
    pub worktree_session: Field<'a>,
}

impl<'a> Record<'a> {
    /// Of a record in an unknown shape, only its place in the tree is read.
    pub fn read(line: &'a Line) -> Option<Self> {
        #[derive(Deserialize)]
        struct Link<'a> {
            #[serde(borrow)]
            uuid: Field<'a>,
            #[serde(rename = "parentUuid")]
            parent_uuid: Field<'a>,
        }
        line.parse().or_else(|| {
            let Link { uuid, parent_uuid } = line.parse()?;
            Some(Self { uuid, parent_uuid, ..Self::default() })
        })
    }

    /// For a reader that wants only messages and small records: it passes over system prompts,
    /// hook output and the like without parsing them.
    pub fn skim(line: &'a Line) -> Option<Self> {
        const SMALL: usize = 2 << 10;
        let has = |mark: &str| memmem::find(line.bytes, mark.as_bytes()).is_some();
        let wanted = line.bytes.len() <= SMALL
            || has("\"user\"")
            || has("\"assistant\"")
            || has("\"call-started\"");
        wanted.then(|| line.parse()).flatten()
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.word() == kind
    }

    /// A message that the model wrote, not Claude Code in its name.
    pub fn is_from_model(&self) -> bool {
        self.is("assistant")
            && self.message.model.word() != "<synthetic>"
            && !self.is_api_error_message.is_true()
    }

    pub fn blocks(&self, kind: &'static str) -> impl Iterator<Item = &Block<'a>> {
        self.message.content.blocks.iter().filter(move |block| block.kind.word() == kind)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    #[serde(borrow)]
    pub id: Field<'a>,
    pub model: Field<'a>,
    pub stop_reason: Field<'a>,
    pub usage: Field<'a>,
    pub content: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachment<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Field<'a>,
    pub command_mode: Field<'a>,
    pub prompt: Field<'a>,
    pub origin: Field<'a>,
    pub total: Field<'a>,
    pub context: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,

    // `tool_use`
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub input: Field<'a>,

    // `tool_result`
    pub tool_use_id: Field<'a>,
    pub is_error: Field<'a>,
    pub content: Field<'a>,
}

/// A string, or a list of blocks.
#[derive(Default)]
pub struct Content<'a> {
    string: Option<Cow<'a, str>>,
    pub blocks: Vec<Block<'a>>,
}

impl<'a> Content<'a> {
    pub fn of(field: Field<'a>) -> Self {
        match field.text() {
            None => field.parse().unwrap_or_default(),
            string => Self { string, blocks: Vec::new() },
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let blocks = self.blocks.iter().filter_map(|block| block.text.text());
        self.string.as_deref().map(Cow::Borrowed).into_iter().chain(blocks)
    }

    pub fn text(&self) -> String {
        self.texts().collect::<Vec<_>>().join("\n")
    }
}

// `#[serde(untagged)]` would copy every block, and cannot leave fields undecoded.
impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or a list of blocks")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Content { string: Some(text.to_owned().into()), blocks: Vec::new() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let blocks =
            std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>()?;
        Ok(Content { string: None, blocks })
    }
}

/// The text inside the first `<name>` element of one of Claude Code's own wrappers.
pub fn element<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}
