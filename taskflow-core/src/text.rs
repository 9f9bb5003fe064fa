//! Text of any size: small text is held, large text is stored once and passed around as a handle.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::id;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Inline(Arc<str>),
    Stored(Handle),
}

/// Names a file among a flow's [`Blobs`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handle {
    pub blob: String,
    pub bytes: u64,
}

impl Text {
    /// The most that a checkpoint holds itself.
    pub const INLINE_LIMIT: usize = 64 * 1024;

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Inline(text) if text.is_empty())
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::from("")
    }
}

impl<T: Into<Arc<str>>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::Inline(text.into())
    }
}

/// The folder that holds one flow's large texts. It is created when the first one is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blobs {
    folder: Arc<Path>,
    durable: bool,
}

impl Blobs {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into().into(), durable: true }
    }

    /// The same folder, for texts that no checkpoint will refer to, which need not wait for the disk.
    pub fn scratch(&self) -> Self {
        Self { durable: false, ..self.clone() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, handle: &Handle) -> PathBuf {
        self.folder.join(&handle.blob)
    }

    /// The whole text. Bytes that are not UTF-8 become U+FFFD.
    pub fn read<'a>(&self, text: &'a Text) -> io::Result<Cow<'a, str>> {
        match text {
            Text::Inline(text) => Ok(Cow::Borrowed(text)),
            Text::Stored(handle) => Ok(Cow::Owned(lossy(fs::read(self.path(handle))?))),
        }
    }

    /// The text up to [`Text::INLINE_LIMIT`], where a character may be cut in two.
    pub fn head(&self, text: &Text) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.open(text)?.take(Text::INLINE_LIMIT as u64).read_to_end(&mut bytes)?;
        Ok(lossy(bytes))
    }

    /// The text as a stream.
    pub fn open<'a>(&self, text: &'a Text) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match text {
            Text::Inline(text) => Box::new(text.as_bytes()),
            Text::Stored(handle) => Box::new(File::open(self.path(handle))?),
        })
    }

    /// Makes `text` fit for a checkpoint, by storing it if it is large.
    pub fn keep(&self, text: impl Into<Text>) -> io::Result<Text> {
        match text.into() {
            Text::Inline(text) if text.len() > Text::INLINE_LIMIT => {
                let mut writer = self.writer();
                writer.write_all(text.as_bytes())?;
                writer.finish()
            }
            fit => Ok(fit),
        }
    }

    pub fn writer(&self) -> TextWriter {
        TextWriter { blobs: self.clone(), held: Vec::new(), stored: None }
    }
}

/// Collects a [`Text`] of unknown size, moving to a file when it grows large.
pub struct TextWriter {
    blobs: Blobs,
    held: Vec<u8>,
    stored: Option<(Handle, BufWriter<File>)>,
}

impl TextWriter {
    /// The text, which is on disk by now if it is stored: a checkpoint may refer to it.
    pub fn finish(self) -> io::Result<Text> {
        let Some((handle, file)) = self.stored else { return Ok(lossy(self.held).into()) };
        let file = file.into_inner()?;
        if self.blobs.durable {
            file.sync_all()?;
            for folder in self.blobs.folder.ancestors().take(2) {
                File::open(folder)?.sync_all()?;
            }
        }
        Ok(Text::Stored(handle))
    }

    /// Whether the text has outgrown memory, so that [`finish`](Self::finish) will wait for the disk.
    pub fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    /// Drops the text. A file that cannot be removed goes with the rest of the flow's blobs.
    pub fn discard(self) {
        if let Some((handle, _)) = &self.stored {
            let _ = fs::remove_file(self.blobs.path(handle));
        }
    }

    fn start_file(&mut self) -> io::Result<()> {
        fs::create_dir_all(self.blobs.folder())?;
        let handle = Handle { blob: id::new(), bytes: self.held.len() as u64 };
        let mut file = BufWriter::with_capacity(Text::INLINE_LIMIT, File::create(self.blobs.path(&handle))?);
        file.write_all(&std::mem::take(&mut self.held))?;
        self.stored = Some((handle, file));
        Ok(())
    }
}

impl Write for TextWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.stored.is_none() && self.held.len() + bytes.len() > Text::INLINE_LIMIT {
            self.start_file()?;
        }
        match &mut self.stored {
            Some((handle, file)) => {
                file.write_all(bytes)?;
                handle.bytes += bytes.len() as u64;
            }
            None => self.held.extend_from_slice(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Like `String::from_utf8_lossy`, without copying valid text.
fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_text_is_stored() {
        let home = tempfile::tempdir().unwrap();
        let blobs = Blobs::new(home.path().join("flow"));
        assert_eq!(blobs.keep("small").unwrap(), Text::from("small"));
        assert!(!blobs.folder().exists());

        let large = "é".repeat(Text::INLINE_LIMIT);
        let kept = blobs.keep(large.as_str()).unwrap();
        assert!(matches!(&kept, Text::Stored(handle) if handle.bytes == large.len() as u64));
        assert_eq!(blobs.read(&kept).unwrap(), large);
    }
}
