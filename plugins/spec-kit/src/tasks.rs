//! The title and the tasks of a `tasks.md`.

use unhalt_plugin_sdk::{Step, StepStatus, text};

const TEMPLATE_TITLE: &str = "[FEATURE NAME]";

pub struct TaskList {
    pub title: Option<String>,
    pub tasks: Vec<Task>,
}

pub struct Task {
    pub step: Step,
    /// The indented lines under it.
    pub details: String,
}

impl TaskList {
    /// `None` without tasks, and for the untouched template, whose sample tasks look like real ones.
    pub fn parse(text: &str) -> Option<Self> {
        let mut list = Self { title: None, tasks: Vec::new() };
        let mut in_task = false;
        for line in prose(text) {
            if line.starts_with([' ', '\t']) || line.is_empty() {
                if let Some(task) = list.tasks.last_mut().filter(|_| in_task) {
                    task.details += line.trim();
                    task.details.push('\n');
                }
                continue;
            }
            let step = task(line);
            in_task = step.is_some();
            list.tasks.extend(step.map(|step| Task { step, details: String::new() }));
            if list.title.is_none() && line.starts_with("# ") {
                let label = line.to_ascii_lowercase().find("tasks:");
                list.title = label.and_then(|at| text::keep(line[at..].split_once(':')?.1));
            }
        }
        let is_template = list.title.as_deref() == Some(TEMPLATE_TITLE)
            && list.tasks.iter().all(|task| task.step.status == StepStatus::Todo);
        list.title.take_if(|title| title == TEMPLATE_TITLE);
        (!list.tasks.is_empty() && !is_template).then_some(list)
    }
}

pub fn has_unticked_box(text: &str) -> bool {
    prose(text).filter_map(|line| boxed(line.trim_start())).any(|(ticked, _)| !ticked)
}

/// The lines outside code blocks and comments.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    let mut fence: Option<&str> = None;
    let mut in_comment = false;
    let mut in_item = false;
    text.lines().filter(move |line| {
        if fence.is_none() && !in_comment {
            in_item = line.starts_with("  ") || line.starts_with('\t');
        } else if in_item && task(line).is_some() {
            // What is left open among a task's details ends with them.
            (fence, in_comment, in_item) = (None, false, false);
        }
        let line = line.trim();
        if let Some(opening) = fence {
            if line.starts_with(opening) && fence_of(line) == Some(line) {
                fence = None;
            }
            return false;
        }
        if in_comment || line.starts_with("<!--") {
            in_comment = !line.contains("-->");
            return false;
        }
        fence = fence_of(line);
        fence.is_none()
    })
}

/// The backticks or tildes with which a line opens or closes a code block.
fn fence_of(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

/// Whether a list item's box is ticked, and the text after the box.
fn boxed(line: &str) -> Option<(bool, &str)> {
    let (bullet, item) = line.split_once([' ', '\t'])?;
    let is_numbered = bullet.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u32>().is_ok());
    if !is_numbered && !matches!(bullet, "-" | "*" | "+") {
        return None;
    }
    match item.trim_start().split_at_checked(3)? {
        ("[ ]", text) => Some((false, text.trim())),
        ("[x]" | "[X]", text) => Some((true, text.trim())),
        _ => None,
    }
}

fn task(line: &str) -> Option<Step> {
    let (ticked, text) = boxed(line)?;
    let text = match ["**", "__"].into_iter().find(|bold| text.starts_with(bold)) {
        Some(bold) => text.replacen(bold, "", 2),
        None => text.into(),
    };
    let number = text.strip_prefix("T-").or(text.strip_prefix('T'))?;
    let suffix = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let letters = suffix.chars().take_while(char::is_ascii_alphanumeric).count();
    if suffix.len() == number.len() || letters > 1 {
        return None;
    }
    let status = if ticked { StepStatus::Done } else { StepStatus::Todo };
    Some(Step { step: text::keep(&text)?, status })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Vec<String> {
        let tasks = TaskList::parse(text).map(|list| list.tasks).unwrap_or_default();
        tasks.into_iter().map(|task| format!("{} {}", task.step.status, task.step.step)).collect()
    }

    #[test]
    fn every_spelling_of_a_task_counts() {
        let text = "- [x] T1 a\n* [X] T-02 b\n+ [ ] **T3c**: c\n4. [ ]  __T4 d__\n- [ ] T5";
        assert_eq!(
            steps(text),
            ["done T1 a", "done T-02 b", "todo T3c: c", "todo T4 d", "todo T5"]
        );
    }

    #[test]
    fn nothing_else_does() {
        for text in [
            "- [P] T1 a legend",
            "- [ ] Tidy up",
            "- [ ] T10th edition",
            "  - [ ] T1 a detail",
            "````md\n```\n- [ ] T1 quoted\n```\n````",
            "~~~\n- [ ] T1 quoted\n~~~",
            "<!-- a\n- [ ] T1 hidden\n-->",
            "# Tasks: [FEATURE NAME]\n- [ ] T001 A sample",
        ] {
            assert_eq!(steps(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_block_left_open_in_a_task_hides_no_later_one() {
        for details in ["  - ```sh\n    ls\n    ```", "\t```", "  <!-- later"] {
            let text = format!("- [x] T1 a\n{details}\n- [ ] T2 b");
            assert_eq!(steps(&text), ["done T1 a", "todo T2 b"], "{details}");
        }
    }

    #[test]
    fn a_tick_shows_that_a_list_is_no_template() {
        let list = TaskList::parse("# Tasks: [FEATURE NAME]\n- [x] T1 a\n- [ ] T2 b").unwrap();
        assert_eq!((list.title, list.tasks.len()), (None, 2));
    }

    #[test]
    fn code_and_comments_on_one_line_hide_nothing_after_it() {
        let text = "```a```\n<!-- b -->\n- [ ] T1 Strip `<!--`\n- [ ] T2 c";
        assert_eq!(steps(text).len(), 2);
    }
}
