//! Splits text into sentences, and tells those that can stand in a briefing.

use unicode_segmentation::UnicodeSegmentation;

/// A full stop after these does not end a sentence.
const ABBREVIATIONS: &str = "mr mrs ms dr prof sen rep gov gen lt col st mt no vs fig approx ca bzw nr sr sra \
    jan feb mar apr jun jul aug sep sept oct nov dec";
/// What feeds and pages add around an article.
const BOILERPLATE: [&str; 16] = [
    "[link]",
    " | ",
    "all rights reserved",
    "appeared first on",
    "check out ",
    "click here",
    "continue reading",
    "earn a commission",
    "for privacy information",
    "getty images",
    "our newsletter",
    "read more",
    "read the full",
    "subscribe to",
    "this post is also available",
    "we use cookies",
];
/// Openings that lean on the sentence before.
const BACK_REFERENCES: &str = "also and both but he her his however instead it its otherwise she so such that \
    their then these they this those yet";
const SHORTEST: usize = 20;

#[derive(Debug, Clone)]
pub(super) struct Sentence {
    pub text: String,
    pub paragraph: usize,
}

pub(super) fn split(text: &str) -> Vec<Sentence> {
    let mut sentences: Vec<Sentence> = Vec::new();
    for (paragraph, lines) in paragraphs(text).iter().enumerate() {
        for piece in lines.split_sentence_bounds() {
            match sentences
                .last_mut()
                .filter(|last| last.paragraph == paragraph && runs_on(&last.text, piece))
            {
                Some(last) => last.text.push_str(piece),
                None => sentences.push(Sentence { text: piece.to_owned(), paragraph }),
            }
        }
    }
    for sentence in &mut sentences {
        sentence.text = sentence.text.trim_start_matches(['-', '*', '•']).trim().to_owned();
    }
    sentences
}

/// Each line, joined to the one before if the text was only wrapped there.
fn paragraphs(text: &str) -> Vec<String> {
    const WRAPPED_FROM: usize = 50;
    let (mut paragraphs, mut before) = (Vec::<String>::new(), "");
    for line in text.lines().map(str::trim) {
        let is_wrapped = line.starts_with(char::is_lowercase) && !before.is_empty()
            || before.len() >= WRAPPED_FROM
                && !is_complete(before)
                && line.starts_with(char::is_alphanumeric);
        match paragraphs.last_mut().filter(|_| is_wrapped) {
            Some(paragraph) => paragraph.extend([" ", line]),
            None => paragraphs.push(line.to_owned()),
        }
        before = line;
    }
    paragraphs
}

fn runs_on(text: &str, next: &str) -> bool {
    let last_word = text.split_whitespace().next_back().and_then(|word| word.strip_suffix('.'));
    let is_abbreviation = |word: &str| {
        let is_initials =
            word.split('.').all(|part| part.len() == 1 && part.starts_with(char::is_alphabetic));
        is_initials || ABBREVIATIONS.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
    };
    last_word.is_some_and(is_abbreviation)
        || text.trim_end().ends_with(['?', '!', '"', '”']) && next.starts_with(char::is_lowercase)
}

fn is_complete(text: &str) -> bool {
    let text = text.trim_end_matches(['"', '\'', '”', '’', '“', '»', '«', ')']);
    text.ends_with(['.', '!', '?', '。', '！', '？', '।', '؟']) && !text.ends_with("...")
}

impl Sentence {
    /// Whether it is prose that says something.
    pub fn is_quotable(&self) -> bool {
        let lower = self.text.to_lowercase();
        let is_code = self.text.matches(['{', '}', '=', '<', '>', '\\']).count() > 2;
        let is_label =
            self.text.len() < SHORTEST || self.text.is_ascii() && self.text.matches(' ').count() < 2;
        !is_label && !is_code && !BOILERPLATE.iter().any(|phrase| lower.contains(phrase))
    }

    /// Unlike a heading, a caption, or the end of a teaser that was cut off.
    pub fn is_complete(&self) -> bool {
        is_complete(&self.text)
    }

    pub fn refers_back(&self) -> bool {
        let first = self.text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        BACK_REFERENCES.split_whitespace().any(|word| word.eq_ignore_ascii_case(first))
    }
}
