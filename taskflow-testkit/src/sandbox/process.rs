//! A program under test, while it runs and once it has ended.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// Only a hung test waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

pub struct Running {
    child: Child,
    stdout: Stream,
    stderr: Stream,
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

struct Stream {
    /// The text so far, and whether that is all.
    heard: Arc<(Mutex<(String, bool)>, Condvar)>,
    reader: Option<JoinHandle<()>>,
}

impl Stream {
    fn listen(pipe: impl Read + Send + 'static) -> Self {
        let heard = Arc::<(Mutex<(String, bool)>, Condvar)>::default();
        let shared = Arc::clone(&heard);
        let reader = thread::spawn(move || {
            let (mut pipe, mut open) = (BufReader::new(pipe), true);
            while open {
                let mut line = Vec::new();
                open = pipe.read_until(b'\n', &mut line).is_ok_and(|length| length > 0);
                let mut heard = shared.0.lock().unwrap();
                heard.0.push_str(&String::from_utf8_lossy(&line));
                heard.1 = !open;
                shared.1.notify_all();
            }
        });
        Self { heard, reader: Some(reader) }
    }

    /// The text, once `is_enough` says so or the stream has ended.
    fn until(&self, is_enough: impl Fn(&str) -> bool) -> String {
        let (heard, changed) = &*self.heard;
        let waiting = |(text, ended): &mut (String, bool)| !*ended && !is_enough(text);
        let (heard, waited) = changed.wait_timeout_while(heard.lock().unwrap(), PATIENCE, waiting).unwrap();
        let text = heard.0.clone();
        drop(heard);
        assert!(!waited.timed_out(), "the program hangs, after printing:\n{text}");
        text
    }

    fn all(&mut self) -> String {
        let text = self.until(|_| false);
        self.reader.take().unwrap().join().unwrap();
        text
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = Stream::listen(child.stdout.take().unwrap());
        let stderr = Stream::listen(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    /// Waits for `text` on stderr, and gives the line that has it.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        let log = self.stderr.until(|log| log.contains(text));
        log.lines()
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("no `{text}` in:\n{log}"))
            .into()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&self) -> bool {
        self.stdout.heard.0.lock().unwrap().1
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends `signal`, and waits for the end.
    pub fn stop(self, signal: Signal) -> Ran {
        self.signal(signal);
        self.wait()
    }

    pub fn wait(mut self) -> Ran {
        let (stderr, stdout) = (self.stderr.all(), self.stdout.all());
        Ran { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout has `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }

    /// Asserts that stderr has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Waits for a state in another process that announces no event, by looking until `find` finds it.
#[track_caller]
pub fn eventually<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(Instant::now() < give_up, "still waiting for {what}");
        thread::park_timeout(Duration::from_millis(10));
    }
}
