//! What a process says, with secrets masked: its live log, and the end of its stderr.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use taskflow_core::{Masker, Text};

use super::lock;

/// Until then the log is held in memory, which spares a quick step the cost of a file.
const LIVE_AFTER: Duration = Duration::from_millis(100);
const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;
const TAIL_BYTES: usize = 4 * 1024;

/// Masking goes by lines. A longer line is passed on in parts, all but the end of it each time,
/// because a secret may have begun there.
const MAX_LINE_BYTES: usize = 64 * 1024;
const HELD_BACK_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

pub(crate) struct Transcript<'a> {
    masker: &'a Masker,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    /// The unfinished line of each [`Stream`].
    partial: [Vec<u8>; 2],
    tail: String,
    /// `None` when no log is wanted, or it is full or cannot be written.
    log: Option<Log<'a>>,
}

struct Log<'a> {
    path: &'a Path,
    file: Option<File>,
    held: String,
    bytes: usize,
    is_live: bool,
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(masker: &'a Masker, log: Option<&'a Path>) -> Self {
        let log = log.map(|path| Log { path, file: None, held: String::new(), bytes: 0, is_live: false });
        Self { masker, state: Mutex::new(State { log, ..State::default() }) }
    }

    pub(crate) fn add(&self, stream: Stream, bytes: &[u8]) {
        let mut state = lock(&self.state);
        if stream == Stream::Stderr || state.log.is_some() {
            let ready = mask_ready(&mut state.partial[stream as usize], bytes, self.masker);
            state.record(stream, &ready);
        }
    }

    pub(crate) async fn go_live(&self) -> Infallible {
        tokio::time::sleep(LIVE_AFTER).await;
        lock(&self.state).go_live();
        std::future::pending().await
    }

    /// The end of stderr.
    pub(crate) fn finish(&self, succeeded: bool) -> String {
        let mut state = lock(&self.state);
        for stream in [Stream::Stdout, Stream::Stderr] {
            let rest = self.masker.mask(&String::from_utf8_lossy(&state.partial[stream as usize]));
            state.record(stream, &rest);
        }
        if !succeeded || !state.tail.is_empty() {
            state.go_live();
        }
        std::mem::take(&mut state.tail)
    }
}

impl State<'_> {
    fn record(&mut self, stream: Stream, text: &str) {
        if stream == Stream::Stderr {
            self.tail.push_str(text);
            self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(TAIL_BYTES)));
        }
        // A log is a convenience: the step goes on without it.
        self.log.take_if(|log| log.write(text).is_err() || log.bytes > MAX_LOG_BYTES);
    }

    fn go_live(&mut self) {
        if let Some(log) = &mut self.log {
            log.is_live = true;
        }
        self.record(Stream::Stdout, "");
    }
}

impl Log<'_> {
    fn write(&mut self, text: &str) -> io::Result<()> {
        self.bytes += text.len();
        self.held.push_str(text);
        if self.bytes > MAX_LOG_BYTES {
            self.held.push_str("\n[the log ends here, at its size limit]\n");
        }
        if self.held.is_empty() || !(self.is_live || self.bytes > Text::INLINE_LIMIT) {
            return Ok(());
        }
        let file = match self.file.take() {
            Some(file) => file,
            None => create(self.path)?,
        };
        self.file.insert(file).write_all(std::mem::take(&mut self.held).as_bytes())
    }
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().append(true).create(true).open(path)
}

/// Adds `bytes` to `partial`, and takes out the part in which no secret can be incomplete.
fn mask_ready(partial: &mut Vec<u8>, bytes: &[u8], masker: &Masker) -> String {
    partial.extend_from_slice(bytes);
    if let Some(unfinished) = bytes.iter().rev().position(|&byte| byte == b'\n') {
        let rest = partial.split_off(partial.len() - unfinished);
        return masker.mask(&String::from_utf8_lossy(&std::mem::replace(partial, rest)));
    }
    if partial.len() <= MAX_LINE_BYTES {
        return String::new();
    }
    let half_a_char = partial.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let (whole, half) = partial.split_at(partial.len() - half_a_char);
    let mut ready = masker.mask(&String::from_utf8_lossy(whole));
    let held_back = ready.split_off(ready.floor_char_boundary(ready.len().saturating_sub(HELD_BACK_BYTES)));
    *partial = [held_back.as_bytes(), half].concat();
    ready
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn a_secret_is_masked_wherever_the_reads_fall(
            padding in prop_oneof![0..40_usize, MAX_LINE_BYTES - 40..MAX_LINE_BYTES],
            reads in prop::collection::vec(1..9_usize, 20),
            separator in "[ \n]",
        ) {
            let mut masker = Masker::default();
            masker.add("sésame");
            let text = format!("sésame{separator}").repeat(20);
            let (mut partial, mut rest) = (Vec::new(), text.as_bytes());
            let mut masked = mask_ready(&mut partial, &vec![b'.'; padding], &masker);
            for read in reads {
                masked += &mask_ready(&mut partial, rest.split_off(..read).unwrap(), &masker);
            }
            masked += &mask_ready(&mut partial, &[rest, b"\n"].concat(), &masker);
            prop_assert_eq!(masked.trim_start_matches('.'), format!("***{separator}").repeat(20) + "\n");
        }
    }
}
