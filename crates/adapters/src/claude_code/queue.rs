//! The prompts that were typed during a turn and never reached the model.

use std::collections::VecDeque;

use unhalt_core::jsonl::Field;
use unhalt_core::text::keep;

use super::record::{Content, Record};
use super::speaker::Input;
use super::stop::Stop;
use crate::session::brief::is_brief;

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Queued>,
    /// The next prompt comes from the queue.
    dequeued: bool,
}

struct Queued {
    /// `None` for a notification or a local command.
    prompt: Option<String>,
    /// The user has since asked for something else.
    passed_over: bool,
}

impl Queue {
    pub fn take(&mut self, record: &Record) {
        if record.is("queue-operation") {
            self.operate(record);
        } else if self.waiting.is_empty() {
            self.dequeued = false;
        } else if record.is("user")
            && let Input::Prompt(text) = Input::of(record)
        {
            self.prompted(&text);
        } else if Stop::of(record) == Some(Stop::Answered) {
            self.waiting.retain(|queued| !queued.passed_over);
        }
    }

    pub fn into_prompts(self) -> Vec<String> {
        self.waiting.into_iter().filter_map(|queued| queued.prompt).collect()
    }

    fn operate(&mut self, record: &Record) {
        let prompt = match Input::from_content(&Content::of(record.content), Field::default()) {
            Input::Prompt(text) => keep(&text),
            _ => None,
        };
        self.dequeued |= record.operation.word() == "dequeue";
        match record.operation.word() {
            "enqueue" => self.waiting.push_back(Queued { prompt, passed_over: false }),
            "popAll" => self.waiting.clear(),
            _ if record.content.exists() => {
                let position = self.waiting.iter().position(|queued| queued.prompt == prompt);
                position.and_then(|position| self.waiting.remove(position));
            }
            _ => drop(self.waiting.pop_front()),
        }
    }

    fn prompted(&mut self, text: &str) {
        let delivered = keep(text);
        // A brief hands over all that was waiting.
        self.waiting.retain(|queued| queued.prompt != delivered && !is_brief(text));
        if !std::mem::take(&mut self.dequeued) {
            self.waiting.iter_mut().for_each(|queued| queued.passed_over = true);
        }
    }
}
