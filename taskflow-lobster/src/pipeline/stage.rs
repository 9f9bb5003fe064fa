//! One stage of a pipeline: a command, with its flags and words sorted out.

use taskflow_core::Failure;

use super::PipelineError;
use super::catalog::{Command, FlagKind};
use super::item::Item;
use super::word::Word;
use crate::js;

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

    fn last(&self, flag: &str) -> Option<&(&'static str, Option<Word>)> {
        self.flags.iter().rfind(|(name, _)| *name == flag)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.last(flag).is_some()
    }

    /// As in Lobster, any value but an empty one turns a switch on, even `false`.
    pub fn is_on(&self, flag: &str) -> bool {
        self.has(flag) && self.word(flag).is_none_or(|word| !word.text().is_empty())
    }

    pub fn word(&self, flag: &str) -> Option<&Word> {
        self.last(flag)?.1.as_ref()
    }

    /// The flag's value, unless it is empty.
    pub fn text(&self, flag: &str) -> Option<String> {
        self.word(flag).map(|word| word.text().into_owned()).filter(|text| !text.is_empty())
    }

    /// The flag's value without the space around it, unless it is blank.
    pub fn name(&self, flag: &str) -> Option<String> {
        Some(js::trim(&self.text(flag)?).to_owned()).filter(|name| !name.is_empty())
    }

    /// `NaN` if the flag's value is not a number.
    pub fn number(&self, flag: &str) -> Option<f64> {
        self.word(flag).map(|word| js::to_number(&word.text()))
    }

    /// A number of things. A fraction counts as one more.
    pub fn count(&self, flag: &str, default: usize) -> Result<usize, Failure> {
        match self.number(flag) {
            None => Ok(default),
            Some(count) if count >= 0.0 && count.is_finite() => Ok(js::whole(count.ceil())),
            Some(_) => Err(Failure::permanent(format_args!("--{flag} must be a number, 0 or more"))),
        }
    }

    pub fn json(&self, flag: &str) -> Result<Option<Item>, Failure> {
        let word = self.word(flag).filter(|word| !word.text().is_empty());
        let parsed = word.map(|word| Item::parse(word.json())).transpose();
        parsed.map_err(|error| Failure::permanent(format_args!("--{flag} is not JSON: {error}")))
    }

    pub fn object(&self, flag: &str) -> Result<Option<Item>, Failure> {
        match self.json(flag)? {
            Some(other) if !other.is_object() => {
                Err(Failure::permanent(format_args!("--{flag} must be a JSON object")))
            }
            object => Ok(object),
        }
    }

    /// The first word, unless it is empty.
    pub fn subject(&self) -> Option<String> {
        self.words.first().map(|word| word.text().into_owned()).filter(|text| !text.is_empty())
    }

    /// All the words as one, unless they are empty.
    pub fn sentence(&self) -> Option<Word> {
        Some(Word::join(&self.words)).filter(|word| !word.text().is_empty())
    }

    /// The failure for a stage that lacks `what`.
    pub fn needs(&self, what: &str) -> Failure {
        Failure::permanent(format_args!("it needs {what}, as in `{}`", self.command.example))
    }
}

/// The text of a name, which only the author may choose.
fn authored(word: &Word) -> Result<String, PipelineError> {
    match word.reference() {
        Some(reference) => Err(PipelineError::ValueAsName(reference)),
        None => Ok(word.text().into_owned()),
    }
}
