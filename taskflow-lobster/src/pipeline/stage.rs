//! One stage of a pipeline: a command, with its flags and words sorted out.

use super::PipelineError;
use super::catalog::{Command, FlagKind};
use super::word::Word;

#[derive(Debug, Clone)]
pub(super) struct Stage {
    pub command: &'static Command,
    /// By the flag's proper name, in the order written. A flag given alone has no word.
    pub flags: Vec<(&'static str, Option<Word>)>,
    pub words: Vec<Word>,
}

impl Stage {
    pub fn new(words: Vec<Word>) -> Result<Self, PipelineError> {
        let mut words = words.into_iter().peekable();
        let command = Command::named(&authored(&words.next().unwrap_or_default())?)?;
        let mut stage = Self { command, flags: Vec::new(), words: Vec::new() };
        while let Some(word) = words.next() {
            if !word.is_flag() {
                stage.words.push(word);
            } else if word.code() == "--" && word.reference().is_none() && stage.words.is_empty() {
                stage.words.extend(words.by_ref());
            } else if let Some((name, value)) = word.split_at_equals() {
                stage.flags.push((command.flag(&authored(&name)?)?.name, Some(value)));
            } else {
                let flag = command.flag(&authored(&word)?)?;
                let value = words.next_if(|next| flag.kind != FlagKind::Alone && !next.is_flag());
                stage.flags.push((flag.name, value));
            }
        }
        Ok(stage)
    }
}

/// The text of a name, which only the author may choose.
fn authored(word: &Word) -> Result<String, PipelineError> {
    match word.reference() {
        Some(reference) => Err(PipelineError::ValueAsName(reference)),
        None => Ok(word.text().into_owned()),
    }
}
