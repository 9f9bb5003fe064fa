//! The files that pipelines keep their state and cached answers in.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use taskflow_core::Failure;
use tempfile::NamedTempFile;

pub(super) async fn read(path: PathBuf) -> Result<Option<String>, Failure> {
    off_thread("read", path, read_now).await
}

pub(super) async fn replace(path: PathBuf, text: String) -> Result<Option<String>, Failure> {
    off_thread("write", path, move |path| {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut next = NamedTempFile::new_in(folder)?;
        next.write_all(text.as_bytes())?;
        next.as_file().sync_all()?;

        // Of two runs that see the same change, only one may report it.
        let folder = File::open(folder)?;
        folder.lock()?;
        let before = read_now(path)?;
        next.persist(path)?;
        folder.sync_all()?;
        Ok(before)
    })
    .await
}

fn read_now(path: &Path) -> io::Result<Option<String>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        bytes => Ok(Some(String::from_utf8_lossy(&bytes?).into())),
    }
}

async fn off_thread(
    verb: &'static str,
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<Option<String>> + Send + 'static,
) -> Result<Option<String>, Failure> {
    let working = tokio::task::spawn_blocking(move || {
        work(&path)
            .map_err(|error| Failure::permanent(format_args!("cannot {verb} {}: {error}", path.display())))
    });
    working.await.map_err(Failure::permanent)?
}
