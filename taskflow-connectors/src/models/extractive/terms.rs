//! The words of a text that say what it is about.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

/// English, then the commonest words of German, French, Spanish, Italian and Portuguese.
const STOP_WORDS: &str = "a about after all also an and any are as at be been before but by can could did do \
    does each for from had has have he her his how i if in into is it its just may me more most my no not now \
    of on one or other our out over said says she should so some than that the their them then there these \
    they this those to up us was we were what when where which while who why will with would you your \
    der die das den dem des ein eine und ist im mit von zu auf für nicht le la les un une et est du en de \
    el los las y que por con del il di che e per della o os da um uma em para";
/// What a prompt says of the task, and not of its subject.
const TASK_WORDS: &str = "brief briefing bullet bullets cover daily digest first focus give happened headlines \
    important item items key latest list main matter matters new news please point points put recent recently \
    report short stories story summarise summarize summary tell today top week weekly write yesterday";
/// A word and its stem nearly always begin alike, which spares most words the stemmer.
const SHARED_PREFIX: usize = 2;

/// In lower case, without stop words.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    text.unicode_words().map(str::to_lowercase).filter(|word| !STOP.contains(word.as_str()))
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.replace('’', "'")).into_owned()
}

/// The stems of the words that say what `text` is about.
pub fn terms(text: &str) -> BTreeSet<String> {
    words(text).map(|word| stem(&word)).collect()
}

/// Whether at least one word in eight is among those that only English sentences are full of.
pub fn is_english_prose(text: &str) -> bool {
    const COMMONEST: &str =
        "and are at be by for from has have is it of on that the this to was which with you";
    let is_common = |word: &&str| COMMONEST.split(' ').any(|common| common.eq_ignore_ascii_case(word));
    text.unicode_words().filter(is_common).count() * 8 >= text.unicode_words().count().max(1)
}

/// The terms that a prompt asks about.
pub(super) struct Query(Vec<String>);

impl Query {
    pub fn of(prompt: &str) -> Self {
        let subject = words(prompt).filter(|word| !TASK_WORDS.split_whitespace().any(|task| task == word));
        Self(subject.map(|word| stem(&word)).collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub fn terms(&self) -> &[String] {
        &self.0
    }

    /// For each use of a term in `text`, the term's position among [`Query::terms`].
    pub fn hits(&self, text: &str) -> impl Iterator<Item = usize> {
        let may_match = |word: &String| {
            self.0.iter().any(|term| term.bytes().zip(word.bytes()).take(SHARED_PREFIX).all(|(a, b)| a == b))
        };
        let text = if self.0.is_empty() { "" } else { text };
        words(text).filter(may_match).filter_map(|word| self.0.binary_search(&stem(&word)).ok())
    }
}

/// A count, for use in a score.
pub(super) fn real(count: usize) -> f64 {
    f64::from(u32::try_from(count).unwrap_or(u32::MAX))
}

/// At most the first `bytes` of `text`.
pub(super) fn opening(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or(text)
}
