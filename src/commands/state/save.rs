use std::path::PathBuf;

use unhalt_adapters::claude_state::{Approval, FILE, Saved};
use unhalt_core::{Edit, text};
use unhalt_engine::own_writes::{self, Purpose};
use unhalt_engine::store::Store;
use unhalt_engine::{Error, ErrorKind, Result, git};

use super::{is_someones_note, sessions_own, show};
use crate::app::App;
use crate::{terminal, views};

/// Create the file, or move its pointer
#[derive(clap::Args)]
pub struct Args {
    /// The user's request, which starts a new state
    #[arg(long, value_name = "TEXT", value_parser = words, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The kind of work, such as EDIT or DEBUG [default: IMPLEMENT]
    #[arg(long, value_parser = line)]
    class: Option<String>,
    /// A step of the sequence: a tool and its arguments; repeat it for each
    #[arg(long = "step", value_name = "TEXT", value_parser = words, allow_hyphen_values = true)]
    steps: Vec<String>,
    /// Record the steps of these numbers as completed
    #[arg(long, value_name = "N", value_delimiter = ',')]
    done: Vec<u64>,
    /// A file that the work has changed; repeat it for each [default: git's uncommitted files]
    #[arg(long, value_name = "PATH", value_parser = line)]
    modified: Vec<String>,
    /// A question that the user must answer before the work goes on
    #[arg(long, value_name = "QUESTION", value_parser = words)]
    ask: Option<String>,
    /// The user's answer to that question
    #[arg(long, value_name = "TEXT", value_parser = words, conflicts_with = "ask")]
    answer: Option<String>,
}

fn words(given: &str) -> Result<String, &'static str> {
    let shown = text::shown(given, usize::MAX);
    if shown.trim().is_empty() { Err("it is empty") } else { Ok(shown.trim().into()) }
}

fn line(given: &str) -> Result<String, &'static str> {
    Ok(words(given)?.replace('\n', " "))
}

pub fn run(app: &App, path: PathBuf, args: Args) -> Result<()> {
    let (name, now) = (views::path(app, &path), app.machine.now());
    let mut store = Store::of(&app.machine, app.project());
    let mut lock = Some(store.lock()?);
    let mut confirm = |question: String| {
        // No other writer should wait for a person. The edit is refused if one comes in between.
        lock.take_if(|_| !app.global.yes);
        app.confirm(&question)
    };
    let was = app.machine.source().exact_text(&path)?;
    let exact = was.as_deref().unwrap_or_default();
    let earlier = sessions_own(exact);
    let text = match earlier.clone().filter(|earlier| args.continues(earlier)) {
        Some(earlier) => args.advance(app, earlier)?.update(exact, now)?,
        None => {
            let new =
                args.start(earlier.as_ref()).map_err(|error| match is_someones_note(exact) {
                    true => Error {
                        message: format!("{name} is someone's own note, with no pointer to move."),
                        ..error
                    },
                    false => error,
                })?;
            let text = args.advance(app, new)?.write(now);
            if is_someones_note(exact) {
                confirm(format!(
                    "{name} is someone's own note, not a session's state. Replace it?"
                ))?;
            } else if earlier.is_some_and(|earlier| earlier.next_step().is_some()) {
                confirm(format!("{name} has steps left. Replace it, and its progress?"))?;
            }
            text
        }
    };

    if git::is_tracked(&path) {
        terminal::notice(&format!("Git tracks {name}. `git rm --cached {FILE}` ends that."));
    }
    let mut edits = vec![Edit::Write { path: path.clone(), was, text }];
    match git::exclude::keep_out(&app.machine, app.project(), &path) {
        Ok(edit) => edits.extend(edit),
        // The place in the work matters more than a clean `git status`.
        Err(error) => terminal::print_error(&error),
    }
    if let Some(git_dir) = &app.project().git_dir {
        store = store.allowing(&git::exclude::list_in(git_dir));
    }
    let purpose = if args.only_answers() { Purpose::Preparation } else { Purpose::Work };
    own_writes::noting(&app.machine, &path, purpose, || store.apply("state save", &edits))?;
    let state = show::Output::read(app, path)?;
    app.print(&state, || match &state.next_step {
        Some(step) => format!("Saved {name}. Next is {step}."),
        None => format!("Saved {name}. No step is left; `unhalt state clear` removes the file."),
    })
}

impl Args {
    /// Whether these arguments speak of the work that the file holds.
    fn continues(&self, saved: &Saved) -> bool {
        (self.prompt.is_none() || self.prompt == saved.prompt)
            && (self.steps.is_empty()
                || saved.sequence.iter().map(|(_, step)| step).eq(&self.steps))
    }

    fn only_answers(&self) -> bool {
        self.answer.is_some() && self.done.is_empty()
    }

    /// New steps for the same request need not repeat it.
    fn start(&self, earlier: Option<&Saved>) -> Result<Saved> {
        let same = earlier.filter(|_| self.prompt.is_none());
        let prompt = self.prompt.clone().or_else(|| same?.prompt.clone());
        if prompt.is_none() || self.steps.is_empty() {
            return Err(Error::new(ErrorKind::Usage, "A new state needs a prompt and its steps.")
                .hint("Give `--prompt TEXT`, and `--step TEXT` for each step."));
        }
        let class = same.and_then(|same| same.class.clone());
        Ok(Saved {
            prompt,
            class,
            sequence: (1..).zip(self.steps.clone()).collect(),
            ..Saved::default()
        })
    }

    fn advance(&self, app: &App, mut saved: Saved) -> Result<Saved> {
        if let Some(number) = self.done.iter().find(|number| !saved.has_step(**number)) {
            let message = format!(
                "There is no step {number} among the {}.",
                text::count(saved.sequence.len(), "step")
            );
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("`unhalt state show` names the next one."));
        }
        saved.completed.extend(&self.done);
        saved.class = self.class.as_deref().map(str::to_uppercase).or(saved.class);
        // An answer can be given from any checkout, so it says nothing of where the work is.
        if let Some(repo) = git::facts(&app.project().root).filter(|_| !self.only_answers()) {
            saved.branch = repo.branch;
            let dirty = repo.dirty.into_iter().flatten().filter(|path| !path.ends_with(FILE));
            let dirty: Vec<String> = dirty.filter_map(|path| line(&path).ok()).collect();
            saved.modified = if dirty.is_empty() { saved.modified } else { dirty };
        }
        if !self.modified.is_empty() {
            saved.modified.clone_from(&self.modified);
        }
        saved.approval = match (&self.ask, &self.answer, saved.approval) {
            (Some(question), ..) => Approval::Pending(question.clone()),
            (_, Some(answer), Approval::Pending(question)) => {
                Approval::Settled(format!("{question} The user answered: {answer}").trim().into())
            }
            (_, Some(_), _) => {
                return Err(Error::new(ErrorKind::Usage, "No question waits for an answer.")
                    .hint("Leave out `--answer`."));
            }
            (None, None, unchanged) => unchanged,
        };
        Ok(saved)
    }
}
