//! Timing and weighing programs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use taskflow_testkit::sandbox::{Ran, Sandbox};

use crate::report::Figure;

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// The median of each contender, over `rounds` in which they take turns, after one round to warm up.
pub fn in_turn<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let samples: Vec<_> = (0..=rounds).map(|_| contenders.map(|contender| contender())).collect();
    std::array::from_fn(|index| median(samples[1..].iter().map(|round| round[index]).collect()))
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

/// A program in a sandbox: taskflow, or a peer from `PATH`.
pub struct Program<'a> {
    sandbox: &'a Sandbox,
    path: PathBuf,
}

impl<'a> Program<'a> {
    pub fn new(sandbox: &'a Sandbox, path: impl Into<PathBuf>) -> Self {
        Self { sandbox, path: path.into() }
    }

    pub fn taskflow(sandbox: &'a Sandbox) -> Self {
        Self::new(sandbox, taskflow_testkit::sandbox::binary())
    }

    /// It must succeed.
    pub fn run(&self, line: &str) -> Ran {
        finish(self.sandbox.program(&self.path).args(shlex::split(line).unwrap()))
    }

    /// From the start of the process to its exit.
    pub fn time(&self, line: &str) -> Duration {
        timed(|| drop(self.run(line)))
    }

    /// The peak resident size of its largest process.
    pub fn peak_memory(&self, line: &str) -> f64 {
        let mut time = self.sandbox.program("time");
        time.args([OsStr::new("--format=%M"), self.path.as_os_str()]).args(shlex::split(line).unwrap());
        megabytes(finish(&mut time).stderr.lines().last().unwrap())
    }
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().expect("the program is installed");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }.ok()
}

/// From text that has one number, of kibibytes.
pub fn megabytes(text: &str) -> f64 {
    text.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// DBOS on SQLite running `flows` workflows of `steps` commands at once, without its own start-up.
pub fn dbos(flows: u32, steps: u32) -> Duration {
    let sandbox = Sandbox::new().file("flows.py", include_str!("dbos_flows.py"));
    let ran = Program::new(&sandbox, "dbos-python").run(&format!("flows.py {flows} {steps}"));
    Duration::from_secs_f64(ran.stdout.trim().parse().unwrap())
}

impl From<f64> for Figure {
    fn from(megabytes: f64) -> Self {
        Self::Megabytes(megabytes)
    }
}
