//! Identifiers, tokens and digests.

use sha2::{Digest, Sha256};
use uuid::Uuid;

/// A new id for a flow, task or job. It is random, so that a short prefix tells it from its neighbours.
pub fn new() -> String {
    Uuid::new_v4().to_string()
}

/// The prefix of an id that people see and type.
pub fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// An unguessable token of 64 hex digits.
pub fn token() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

/// SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// [`digest`] of everything written to it, for content too large to hold.
#[derive(Default)]
pub struct DigestWriter(Sha256);

impl DigestWriter {
    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

impl std::io::Write for DigestWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
