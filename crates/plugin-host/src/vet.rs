//! Holds a plugin's answers against its manifest. Each error completes "The plugin ...".

use std::collections::HashSet;
use std::path::{Component, Path};

use unhalt_core::launch::is_plain_id;
use unhalt_core::sign::RecordedPid;
use unhalt_core::{
    Code, Delivery, Detail, Edit, Kind, Launch, Location, Permissions, Request, Resumption, Sign,
    Source, State, Summary, Via, Written, require, text,
};

use crate::Manifest;
use crate::access::Access;
use crate::glob::Reach;

const MAX_LOCATIONS: usize = 100_000;

pub type Vetted = Result<(), String>;

pub struct Vet<'a> {
    pub manifest: &'a Manifest,
    pub access: &'a Access,
    pub source: &'a dyn Source,
}

impl Vet<'_> {
    pub fn locations(&self, locations: &mut Vec<Location>) -> Vetted {
        require!(locations.len() <= MAX_LOCATIONS, "named more than {MAX_LOCATIONS} locations");
        let mut seen = HashSet::new();
        locations.retain(|location| seen.insert(location.clone()));
        locations.iter().try_for_each(|location| self.readable(&location.path))
    }

    pub fn summary(&self, run: &mut Summary) -> Vetted {
        self.readable(&run.path)?;
        let is_plain =
            run.dir.has_root() && !run.dir.components().any(|c| c == Component::ParentDir);
        let is_known = self.manifest.kind == Kind::Harness || self.access.is_project(&run.dir);
        require!(
            is_plain && is_known,
            "placed a run in {}, which is no project",
            run.dir.display()
        );
        self.claims(run)
    }

    /// What a summary says apart from where it lies.
    pub fn claims(&self, run: &mut Summary) -> Vetted {
        let (id, state) = (&run.native_id, run.ending.state);
        require!(is_plain_id(id), "gave the id {id:?}; use letters, digits, `-`, `_` and `.`");
        let is_probed = matches!(state, State::Running | State::Stalled);
        require!(!is_probed, "called a run {state}, which only signs of life can show");
        run.session.iter().chain(&run.superseded_by).try_for_each(|id| self.own_run(id))?;
        run.owner.iter_mut().chain(&mut run.offspring).try_for_each(|sign| self.sign(sign, id))
    }

    pub fn detail(&self, detail: &mut Detail) -> Vetted {
        for check in &detail.checks {
            let is_its_own = matches!(check.code, Code::NeedsApproval | Code::Damaged);
            require!(is_its_own, "raised {}, which is not an adapter's to raise", check.code);
        }
        for command in &mut detail.background {
            command.output.iter().try_for_each(|path| self.own_file(path))?;
            command.process.iter_mut().try_for_each(|process| self.pid(process))?;
        }
        // Another harness would act on `access`, so a plugin's word opens nothing there.
        if let Some(Permissions { access, native }) = &mut detail.permissions {
            native.take_if(|_| *access == unhalt_core::Access::Bypass);
            *access = unhalt_core::Access::Ask.min(*access);
        }
        Ok(())
    }

    pub fn resumption(&self, answer: &mut Resumption, run: &Summary, request: &Request) -> Vetted {
        for edit in &mut answer.edits {
            let (path, needed) = match edit {
                Edit::Write { path, .. } | Edit::Remove { path, .. } => (path, Reach::Match),
                Edit::MakeDir { path } => (path, Reach::Towards),
            };
            *path = run.dir.join(&path);
            let is_granted = self.access.write_reach(path) >= needed;
            require!(is_granted, "tried to write {}, which is not granted", path.display());
        }
        match &mut answer.via {
            Via::NewSession => {}
            Via::NewSessionIn(name) => require!(is_plain_id(name), "named the harness {name:?}"),
            Via::Session(id) => self.own_run(id)?,
            Via::Command(launch) => self.launch(launch, Some(run), request)?,
        }
        Ok(())
    }

    pub fn launch(&self, launch: &mut Launch, run: Option<&Summary>, request: &Request) -> Vetted {
        let Launch { argv, env, unset, files, brief: delivery, names_session: _ } = launch;
        let Some((program, arguments)) = argv.split_first() else {
            return Err("gave an empty command".into());
        };
        let id = run.map_or(&request.new_session_id, |run| &run.native_id);
        let file = run.map(|run| run.path.to_string_lossy()).unwrap_or_default();
        let brief = request.brief_file.to_string_lossy();
        let fill = |word: &String| {
            word.replace("{id}", id).replace("{brief}", &brief).replace("{file}", &file)
        };
        let declared: Vec<String> = self.program(program)?.iter().map(fill).collect();
        for word in arguments {
            let is_allowed = declared.contains(word) || request.extra_args.contains(word);
            require!(is_allowed, "passed {word:?} to `{program}`, which it does not declare");
        }
        require!(
            env.is_empty() && unset.is_empty(),
            "changed a variable for `{program}`, which no plugin may"
        );
        require!(files.is_empty(), "gave files for `{program}`, which no plugin may");
        if let Delivery::Typed(line) = delivery {
            *line = text::excerpt(line, 1_000);
        }
        Ok(())
    }

    pub fn written(&self, file: &Written) -> Vetted {
        let folders =
            file.folders.iter().map(|name| (file.path.with_file_name(name), Reach::Towards));
        for (path, needed) in folders.chain([(file.path.clone(), Reach::Match)]) {
            let is_granted = self.access.write_reach_in_project(&path) >= needed;
            require!(is_granted, "tried to write {}, which is not granted", path.display());
        }
        Ok(())
    }

    /// `reap` and `--take-over` end the processes that signs show, so each must be tied to
    /// something that the user granted.
    fn sign(&self, sign: &mut Sign, native_id: &str) -> Vetted {
        match sign {
            Sign::Pid(process) => self.pid(process),
            Sign::HeldLock { path } => self.own_file(path),
            Sign::OpenFile { program, path } => self.program(program).and(self.own_file(path)),
            Sign::Arguments { program, .. } => self.program(program).map(drop),
            Sign::Variable { name, value } => {
                let marks_it =
                    self.manifest.session_variable.as_ref() == Some(name) && value == native_id;
                require!(
                    marks_it,
                    "looked for {name}, which is not its session variable and the run's id"
                );
                Ok(())
            }
            Sign::Stray { program, variable, .. } => {
                let is_own = self.manifest.variables().any(|own| own == variable);
                require!(is_own, "looked for {variable}, which it does not declare");
                self.program(program).map(drop)
            }
            Sign::Candidate { .. } | Sign::Untold => Ok(()),
        }
    }

    fn pid(&self, process: &mut RecordedPid) -> Vetted {
        let program = process.program.as_ref().or(self.manifest.programs.keys().next());
        let Some(program) = program.cloned() else {
            return Err(format!("claimed process {}, but declares no program", process.pid));
        };
        self.program(process.program.insert(program)).map(drop)
    }

    /// The words that may be passed to a declared program.
    fn program(&self, program: &str) -> Result<&[String], String> {
        let words = self.manifest.programs.get(program).map(Vec::as_slice);
        words.ok_or_else(|| format!("named the program {program:?}, which it does not declare"))
    }

    fn own_run(&self, id: &str) -> Vetted {
        let is_own = id
            .split_once(':')
            .is_some_and(|(name, native)| name == self.manifest.name && is_plain_id(native));
        require!(is_own, "named the run {id:?}, which is not one of its own");
        Ok(())
    }

    fn readable(&self, path: &Path) -> Vetted {
        let is_granted = self.access.reach(path) > Reach::Outside;
        require!(is_granted, "named {}, which is not granted", path.display());
        Ok(())
    }

    /// For a file that the engine will look at on the plugin's behalf.
    fn own_file(&self, path: &Path) -> Vetted {
        let reach = self.access.reach(path).min(self.access.reach(&self.source.real_path(path)));
        require!(reach == Reach::Match, "named {}, which is not granted", path.display());
        Ok(())
    }
}
