//! Reads a package from a zip archive, which nobody vouches for.

use std::io::{Read, Seek};

use zip::ZipArchive;

use crate::Error;
use crate::package::{self, Package};

/// What the Finder adds to an archive.
const RESOURCE_FORKS: &str = "__MACOSX";

pub(super) fn read(archive: impl Read + Seek) -> Result<Package, Error> {
    let damaged = |cause| Error::refused(format_args!("cannot read the zip archive: {cause}"));
    let mut archive = ZipArchive::new(archive).map_err(damaged)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?;
        let path = name.trim_start_matches("./");
        if entry.is_dir() {
            continue;
        }
        if entry.is_symlink() || !package::is_safe(path) {
            let problem = "which could lead outside the package's folder; nothing was installed";
            return Err(Error::refused(format_args!(
                "the archive holds `{}`, {problem}",
                name.escape_debug()
            )));
        }
        if !package::would_vanish(path) && top(path) != RESOURCE_FORKS {
            files.push((index, path.to_owned()));
        }
    }

    // An archive of a folder has everything under that folder's name.
    let wrapper = files.first().map(|(_, path)| format!("{}/", top(path)));
    let wrapper =
        wrapper.filter(|wrapper| files.iter().all(|(_, path)| path.starts_with(wrapper))).unwrap_or_default();
    let mut package = Package::default();
    for (index, path) in &files {
        package.add(&path[wrapper.len()..], archive.by_index(*index).map_err(damaged)?)?;
    }
    Ok(package)
}

fn top(path: &str) -> &str {
    path.split_once('/').map_or(path, |(top, _)| top)
}
