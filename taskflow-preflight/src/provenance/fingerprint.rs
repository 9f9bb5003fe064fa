//! A small sketch of a text, from which near-identical texts are found without comparing every pair.

/// Below this, texts are alike by chance.
const FEWEST_WORDS: usize = 8;
/// How many word pairs stand for a text when two are compared.
const SKETCH_SIZE: usize = 128;
/// The share of word pairs that near-identical texts have in common.
const ALIKE_PERCENT: usize = 70;
/// Texts that are 70% alike share one of 12 bands of 3 rows more than 99 times in 100.
const BANDS: usize = 12;
const ROWS: usize = 3;

pub(super) struct Fingerprint {
    /// The smallest hashes of its pairs of adjacent words, in order.
    sketch: Box<[u32]>,
    /// The hashes of its words that hold a digit, in order.
    figures: Box<[u32]>,
    bands: [u64; BANDS],
}

impl Fingerprint {
    pub fn of(text: &str) -> Option<Self> {
        let (mut pairs, mut figures, mut previous) = (Vec::new(), Vec::new(), None);
        for_each_word(text, |word, is_figure| {
            pairs.extend(previous.replace(word).map(|previous| narrow(mix(previous, word))));
            figures.extend(is_figure.then(|| narrow(word)));
        });
        (pairs.len() + 1 >= FEWEST_WORDS).then(|| Self {
            bands: bands(&pairs),
            sketch: smallest(pairs, SKETCH_SIZE),
            figures: smallest(figures, usize::MAX),
        })
    }

    /// Keys of which similar texts share at least one. The last is for the very same text.
    pub fn bands(&self) -> impl Iterator<Item = u64> {
        let whole = self.sketch.iter().chain(&self.figures).fold(0, |hash, part| mix(hash, (*part).into()));
        self.bands.into_iter().filter(|band| *band != 0).chain([whole])
    }

    /// Whether the two say the same thing. One template filled with other figures does not.
    pub fn resembles(&self, other: &Self) -> bool {
        let (shared_figures, _) = overlap(&self.figures, &other.figures, usize::MAX);
        if shared_figures < self.figures.len().min(other.figures.len()) {
            return false;
        }
        let (shared, all) = overlap(&self.sketch, &other.sketch, SKETCH_SIZE);
        shared * 100 >= all * ALIKE_PERCENT
    }
}

/// Visits the hash of each word, whatever its case. In scripts without spaces a character is a word.
fn for_each_word(text: &str, mut visit: impl FnMut(u64, bool)) {
    const FIRST_UNSPACED: char = '\u{2e80}';
    let (mut word, mut is_figure) = (0, false);
    for character in text.chars().chain([' ']) {
        let in_word = character.is_alphanumeric();
        if in_word {
            word = mix(word, character.to_lowercase().next().unwrap_or(character).into());
            is_figure |= character.is_ascii_digit();
        }
        if word != 0 && (!in_word || character >= FIRST_UNSPACED) {
            visit(std::mem::take(&mut word), std::mem::take(&mut is_figure));
        }
    }
}

/// One-permutation min-hashing: each row is the least hash that falls into it. An empty band is 0.
fn bands(pairs: &[u32]) -> [u64; BANDS] {
    let mut rows = [[u32::MAX; ROWS]; BANDS];
    for &pair in pairs {
        let row = &mut rows.as_flattened_mut()[pair as usize % (BANDS * ROWS)];
        *row = pair.min(*row);
    }
    rows.map(|band| {
        band.into_iter().filter(|row| *row != u32::MAX).fold(0, |hash, row| mix(hash, row.into()))
    })
}

fn smallest(mut hashes: Vec<u32>, count: usize) -> Box<[u32]> {
    hashes.sort_unstable();
    hashes.dedup();
    hashes.truncate(count);
    hashes.into()
}

/// Walks the first `limit` members of two sorted sets' union: how many are in both, and how many there were.
fn overlap(mut left: &[u32], mut right: &[u32], limit: usize) -> (usize, usize) {
    let (mut shared, mut all) = (0, 0);
    while let Some(least) = left.first().into_iter().chain(right.first()).min().filter(|_| all < limit) {
        let rests = (left.strip_prefix(&[*least]), right.strip_prefix(&[*least]));
        shared += usize::from(rests.0.is_some() && rests.1.is_some());
        all += 1;
        (left, right) = (rests.0.unwrap_or(left), rests.1.unwrap_or(right));
    }
    (shared, all)
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(26) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The better-mixed half of a hash.
fn narrow(hash: u64) -> u32 {
    (hash >> 32) as u32
}
