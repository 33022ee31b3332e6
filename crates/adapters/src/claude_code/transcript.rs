//! Reads one transcript whole, as a stream.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use unhalt_core::jsonl::{Field, Forward};
use unhalt_core::source::{At, Span};
use unhalt_core::text::keep;
use unhalt_core::{Check, Code, ReadAt, Result, Source, Timestamp};

use super::conversation::Conversation;
use super::ends::Whose;
use super::launch;
use super::queue::Queue;
use super::recent::{Recent, digest};
use super::record::Record;
use super::stop::Stop;
use super::tools::{self, Tool};
use super::tree::Tree;

#[derive(Default)]
pub struct Transcript {
    pub conversation: Conversation,
    /// The sub-agents that version 1.0 recorded in the session's own file.
    pub inline_agents: Vec<Conversation>,
    inline_records: Recent<usize>,
    tree: Tree,
    early_calls: EarlyCalls,
    queue: Queue,
    dir: Option<PathBuf>,
}

impl Transcript {
    pub fn read(source: &dyn Source, path: &Path, whose: Whose) -> Result<Self> {
        let file = source.open(path)?;
        let whole = Self::pass(&*file, path, whose, &[])?;
        // A rewind shows only after the turns that it drops, so such a file is read once more.
        let rewound = whole.tree.rewound();
        if rewound.is_empty() {
            return Ok(whole);
        }
        drop(whole);
        Self::pass(&*file, path, whose, &rewound)
    }

    fn pass(file: &dyn ReadAt, path: &Path, whose: Whose, rewound: &[Range<u64>]) -> Result<Self> {
        let mut transcript = Self::default();
        let mut lines = Forward::new(Span::whole(file));
        while let Some(line) = lines.next_line().at(path)? {
            let Some(record) = Record::read(&line) else { continue };
            let next = rewound.get(rewound.partition_point(|range| range.end <= line.offset));
            let counts = !next.is_some_and(|range| range.contains(&line.offset));
            if !whose.owns(&record) {
                transcript.tree.add_foreign(&record);
                if counts {
                    transcript.take_inline(&record);
                }
            } else if transcript.tree.add(&record, line.offset) {
                transcript.take_state(&record);
                if counts {
                    transcript.conversation.take(&record);
                }
            }
        }
        let broken = transcript.tree.is_broken().then(|| broken_chain(path));
        transcript.conversation.ledger.detail.checks.extend(lines.damage().check(path).or(broken));
        transcript.conclude();
        Ok(transcript)
    }

    fn take_inline(&mut self, record: &Record) {
        let parent = self.inline_records.get(digest(record.parent_uuid.word()));
        let index = parent.unwrap_or_else(|| {
            self.inline_agents.push(Conversation::default());
            self.inline_agents.len() - 1
        });
        self.inline_records.add(digest(record.uuid.word()), index);
        self.inline_agents[index].take(record);
    }

    /// Takes in what holds for the session whichever of its turns count.
    fn take_state(&mut self, record: &Record) {
        self.early_calls.take(record);
        self.queue.take(record);
        self.take_branch(record);
        let detail = &mut self.conversation.ledger.detail;
        if record.permission_mode.exists() {
            detail.permissions = Some(launch::permissions(record.permission_mode.word()));
        }
        match record.kind.word() {
            "relocated" => self.dir = record.relocated_cwd.text().map(|dir| PathBuf::from(&*dir)),
            "worktree-state" => {
                let path = record.worktree_session.value()["worktreePath"].as_str().map(Into::into);
                detail.worktrees = path.into_iter().collect();
            }
            "attachment" if record.attachment.kind.word() == "session_context" => {
                let commit = &mut detail.checkout.start_commit;
                *commit = commit.take().or_else(|| newest_commit(record.attachment.context));
            }
            _ => {}
        }
    }

    /// A record names the branch of the folder that the shell is in, which may be another checkout.
    fn take_branch(&mut self, record: &Record) {
        let known = &mut self.conversation.ledger.detail.checkout.branch;
        let Some(branch) = record.git_branch.text() else { return };
        if known.as_deref() == Some(&branch) {
            return;
        }
        let Some(cwd) = record.cwd.text().map(|cwd| PathBuf::from(&*cwd)) else { return };
        let inside = cwd.strip_prefix(self.dir.get_or_insert_with(|| cwd.clone()));
        if inside.is_ok_and(|rest| !rest.starts_with(".claude/worktrees")) {
            *known = keep(&branch).filter(|branch| branch != "HEAD");
        }
    }

    fn conclude(&mut self) {
        let conversation = &mut self.conversation;
        conversation.ledger.detail.undelivered = std::mem::take(&mut self.queue).into_prompts();
        if conversation.stop == Some(Stop::Answered) {
            conversation.ledger.settle();
            return;
        }
        let unanswered = self.early_calls.unrecorded.iter();
        for (id, call) in unanswered.filter(|(_, call)| call.at > conversation.dealt_with) {
            conversation.ledger.call(id, &call.name, &call.input, Tool::named(&call.name).effect());
        }
    }
}

/// Calls start while their reply still streams, so a kill can leave a start and nothing else.
#[derive(Default)]
struct EarlyCalls {
    recorded: Recent<()>,
    unrecorded: BTreeMap<String, EarlyCall>,
}

struct EarlyCall {
    name: String,
    input: String,
    at: Option<Timestamp>,
}

impl EarlyCalls {
    fn take(&mut self, record: &Record) {
        let id = record.tool_use_id.word();
        if record.is("call-started") && self.recorded.get(digest(id)).is_none() {
            let name = record.name.word();
            let input = tools::describe(Tool::named(name), record.input).into();
            let call = EarlyCall { name: name.into(), input, at: record.timestamp.time() };
            self.unrecorded.insert(id.into(), call);
        }
        for call in record.blocks("tool_use") {
            self.unrecorded.remove(call.id.word());
            self.recorded.add(digest(call.id.word()), ());
        }
    }
}

/// The first commit that the session's opening `git status` text lists.
fn newest_commit(context: Field) -> Option<String> {
    let context = context.value();
    let (_, commits) = context["gitStatus"].as_str()?.split_once("Recent commits:")?;
    let id = commits.split_whitespace().next()?;
    id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| id.into())
}

fn broken_chain(path: &Path) -> Check {
    let message = format!(
        "{} refers to a record that it does not hold. All of it was read, but Claude Code may \
         forget what came before that; `--fresh` starts from the brief instead.",
        path.display()
    );
    Check::new(Code::Damaged, message)
}
