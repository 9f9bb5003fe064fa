//! Finds the parts of JSON text that is already known to be valid, without reading or copying them.

const CHUNK: usize = size_of::<u64>();

/// The values directly inside an array, or the keys and values directly inside an object, in turn.
#[derive(Debug, Clone)]
pub(super) struct Parts<'a>(&'a str);

impl<'a> Parts<'a> {
    /// None, unless `text` starts with the bracket `open`.
    pub fn inside(text: &'a str, open: char) -> Self {
        Self(text.strip_prefix(open).unwrap_or_default())
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let start = self.0.bytes().position(|byte| !is_separator(byte))?;
        let rest = self.0.get(start..)?;
        let length = match rest.as_bytes() {
            [b']' | b'}', ..] => return None,
            bytes @ [b'"', ..] => string_end(bytes, 0),
            bytes @ [b'[' | b'{', ..] => container_end(bytes),
            bytes => bytes.iter().position(|&byte| is_separator(byte) || matches!(byte, b']' | b'}'))?,
        };
        let (part, rest) = rest.split_at_checked(length)?;
        self.0 = rest;
        Some(part)
    }
}

fn is_separator(byte: u8) -> bool {
    byte <= b' ' || matches!(byte, b',' | b':')
}

/// The place after the string whose opening quote is at `start`.
#[inline]
fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(rest) = bytes.get(at..) {
        let plain = rest.first_chunk().map_or(0, |&chunk| plain_bytes(chunk));
        at += plain;
        match bytes.get(at) {
            _ if plain == CHUNK => {}
            Some(b'"') => break,
            Some(b'\\') => at += 2,
            _ => at += 1,
        }
    }
    at + 1
}

/// How many bytes come before the first quote or backslash, found without a branch for each.
fn plain_bytes(chunk: [u8; CHUNK]) -> usize {
    let repeated = |byte| u64::from_le_bytes([byte; CHUNK]);
    let marks = |byte| {
        let others = u64::from_le_bytes(chunk) ^ repeated(byte);
        // The top bit of the first byte that is now zero, and of none before it.
        others.wrapping_sub(repeated(1)) & !others & repeated(0x80)
    };
    (marks(b'"') | marks(b'\\')).trailing_zeros() as usize / 8
}

fn container_end(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (1, 1_usize);
    while depth > 0
        && let Some(&byte) = bytes.get(at)
    {
        match byte {
            b'"' => at = string_end(bytes, at) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}
