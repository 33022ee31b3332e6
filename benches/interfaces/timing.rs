//! Runs a job several times, and prints the results as a Markdown table.

use std::cell::RefCell;
use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::support::{Ran, World, assert_has};

const ROUNDS: std::ops::RangeInclusive<usize> = 3..=21;
const TIME_FOR_A_JOB: Duration = Duration::from_secs(2);

pub struct Job<'a> {
    name: String,
    program: &'a str,
    args: &'a str,
    input: String,
    shows: &'a str,
    prepare: &'a dyn Fn(),
}

impl<'a> Job<'a> {
    pub fn of(args: &'a str) -> Self {
        Self {
            name: format!("`{args}`"),
            program: "unhalt",
            args,
            input: String::new(),
            shows: "",
            prepare: &|| (),
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn program(self, program: &'a str) -> Self {
        Self { program, ..self }
    }

    pub fn input(self, input: String) -> Self {
        Self { input, ..self }
    }

    /// What a right answer holds.
    pub fn shows(self, shows: &'a str) -> Self {
        Self { shows, ..self }
    }

    /// What happens, untimed, before each round.
    pub fn after(self, prepare: &'a dyn Fn()) -> Self {
        Self { prepare, ..self }
    }
}

pub struct Bench {
    pub world: World,
    /// Each job's name and figures.
    results: RefCell<Vec<(String, String)>>,
}

impl Bench {
    /// Neither unhalt's cache nor git's index trusts a file that has only just changed.
    pub fn settle(&self) {
        rustix::fs::sync();
        std::thread::sleep(Duration::from_millis(2_100));
    }

    pub fn time(&self, job: Job) {
        let input = self.world.write(self.world.home.join("input"), &job.input);
        let command = || {
            (job.prepare)();
            let mut command = self.world.command(job.program);
            command.args(job.args.split(' ')).stdin(File::open(&input).unwrap());
            command
        };
        assert_has(&Ran::of(&mut command()).ok(), &[job.shows]);

        let (mut times, mut peak, began) = (Vec::new(), 0, Instant::now());
        while times.len() < *ROUNDS.start()
            || times.len() < *ROUNDS.end() && began.elapsed() < TIME_FOR_A_JOB
        {
            let mut command = command();
            command.stdout(Stdio::null()).stderr(Stdio::null());
            let start = Instant::now();
            let ended = command.spawn().unwrap().wait4().unwrap();
            times.push(start.elapsed());
            assert!(ended.status.success(), "{} failed", job.name);
            peak = peak.max(ended.rusage.maxrss);
        }
        times.sort();
        let median = times[times.len() / 2].as_secs_f64() * 1e3;
        let digits = usize::from(median < 100.0);
        self.results
            .borrow_mut()
            .push((job.name, format!("{median:.digits$} ms, {} MB", peak.div_ceil(1_000_000))));
    }
}

/// One row for each job, and one column for each size.
pub fn table(input: &str, sizes: &[usize], jobs: fn(&Bench, usize)) {
    let column = |size: &usize| {
        let bench = Bench { world: World::new(), results: RefCell::default() };
        jobs(&bench, *size);
        bench.results.into_inner()
    };
    let columns: Vec<_> = sizes.iter().map(column).collect();
    let row = |first: &str, cells: Vec<String>| println!("| {first} | {} |", cells.join(" | "));
    row(input, sizes.iter().map(usize::to_string).collect());
    row("---", sizes.iter().map(|_| "--:".into()).collect());
    for (index, (name, _)) in columns[0].iter().enumerate() {
        row(name, columns.iter().map(|column| column[index].1.clone()).collect());
    }
    println!();
}
