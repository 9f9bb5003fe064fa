//! Splits pipeline text into stages and words. Only the author's characters can end or quote either.

use super::PipelineError;
use super::word::Word;
use crate::expr::Piece;

/// The words of each stage. No stage is empty.
pub(super) fn split(pieces: Vec<Piece>) -> Result<Vec<Vec<Word>>, PipelineError> {
    let mut splitter = Splitter::default();
    for piece in pieces {
        match piece {
            Piece::Code(code) => splitter.code(&code)?,
            value @ Piece::Data { .. } => splitter.value(value),
        }
    }
    splitter.finish()
}

#[derive(Default)]
struct Splitter {
    stages: Vec<Vec<Word>>,
    words: Vec<Word>,
    word: Option<Word>,
    quote: Option<char>,
    /// Whether the word so far is only unquoted values that are empty, and so is no word at all.
    hollow: bool,
}

impl Splitter {
    fn code(&mut self, code: &str) -> Result<(), PipelineError> {
        let mut letters = code.chars().peekable();
        while let Some(letter) = letters.next() {
            match (self.quote, letter) {
                (None, '|') => self.end_stage()?,
                (None, ' ' | '\t' | '\n' | '\r') => self.end_word(),
                (None, '\'' | '"') => {
                    self.quote = Some(letter);
                    self.word();
                }
                (Some(quote), _) if letter == quote => self.quote = None,
                (Some('"'), '\\') if letters.next_if_eq(&'\n').is_some() => {}
                (Some(quote), '\\') => {
                    let escapes = |next: &char| *next == quote || (quote == '"' && "\\$`".contains(*next));
                    self.word().push(letters.next_if(escapes).unwrap_or('\\'));
                }
                _ => self.word().push(letter),
            }
        }
        Ok(())
    }

    fn value(&mut self, mut value: Piece) {
        let bare = self.quote.is_none();
        if bare && let Piece::Data { text, .. } = &mut value {
            text.truncate(text.trim_end_matches('\n').len());
        }
        let hollow = bare && value.text().is_empty() && (self.word.is_none() || self.hollow);
        self.word().push_value(value);
        self.hollow = hollow;
    }

    fn word(&mut self) -> &mut Word {
        self.hollow = false;
        self.word.get_or_insert_default()
    }

    fn end_word(&mut self) {
        let hollow = self.hollow;
        self.words.extend(self.word.take().filter(|_| !hollow));
    }

    fn end_stage(&mut self) -> Result<(), PipelineError> {
        self.end_word();
        if self.words.is_empty() {
            return Err(PipelineError::EmptyStage(self.stages.len() + 1));
        }
        self.stages.push(std::mem::take(&mut self.words));
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Vec<Word>>, PipelineError> {
        if let Some(quote) = self.quote {
            return Err(PipelineError::UnclosedQuote(quote));
        }
        self.end_word();
        if !self.words.is_empty() || self.stages.is_empty() {
            self.end_stage()?;
        }
        Ok(self.stages)
    }
}
