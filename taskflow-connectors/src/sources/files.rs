//! Documents on this machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use globset::GlobBuilder;
use jiff::Timestamp;
use taskflow_core::{Collected, FailedSource, Failure, Item};

use super::fetch::{file_url, read_file};
use super::git::{Repository, base_name};
use super::html::{self, Readable};
use super::{Collector, markdown, parse_aside};

const MAX_FILES: usize = 100_000;

pub(super) struct Found {
    /// The deepest folder that holds them all.
    root: PathBuf,
    pub paths: Vec<PathBuf>,
}

pub(super) async fn read(collector: &Collector, pattern: &str) -> Result<Collected, Failure> {
    let Found { root, paths } = find(&collector.dir, pattern).await?;
    let committed = match Repository::open(&root).await {
        Ok(repository) => repository.dates(&paths).await.unwrap_or_default(),
        Err(_) => HashMap::new(),
    };
    let now = collector.now();
    parse_aside(move || {
        let mut collected = Collected::default();
        for path in &paths {
            match document(path, committed.get(path), &now) {
                Ok(item) => {
                    collected.items.extend(item.map(|item| Item { source: Some(base_name(&root)), ..item }));
                }
                Err(failure) => {
                    collected.failed.push(FailedSource { source: base_name(path), reason: failure.message });
                }
            }
        }
        match (collected.items.first(), collected.failed.first()) {
            (Some(_), _) => Ok(collected),
            (None, Some(failed)) => Err(Failure::permanent(&failed.reason)),
            (None, None) => Err(Failure::permanent("no file there holds text")),
        }
    })
    .await
}

/// The files that a path or pattern stands for, in order.
pub(super) async fn find(dir: &Path, pattern: &str) -> Result<Found, Failure> {
    let is_plain =
        |part: &std::path::Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
    let literal = dir.join(pattern).exists();
    let start: PathBuf =
        Path::new(pattern).components().take_while(|part| literal || is_plain(part)).collect();
    let glob = Path::new(pattern)
        .strip_prefix(&start)
        .map(|glob| glob.to_string_lossy().into_owned())
        .unwrap_or_default();
    let start =
        dir.join(start).canonicalize().map_err(|_| Failure::permanent("there is no such file or folder"))?;
    match start.parent().filter(|_| start.is_file()) {
        Some(root) => Ok(Found { root: root.to_owned(), paths: vec![start] }),
        None => parse_aside(move || walk(start, if glob.is_empty() { "**" } else { &glob })).await,
    }
}

fn walk(root: PathBuf, glob: &str) -> Result<Found, Failure> {
    let matcher = GlobBuilder::new(glob).literal_separator(true).case_insensitive(true).build();
    let matcher = matcher.map_err(Failure::permanent)?.compile_matcher();
    let depth = (!glob.contains("**")).then(|| glob.split('/').count());
    let entries =
        ignore::WalkBuilder::new(&root).parents(false).require_git(false).max_depth(depth).build().flatten();
    let is_wanted =
        |path: &PathBuf| path.strip_prefix(&root).is_ok_and(|path| matcher.is_match(path)) && path.is_file();
    let mut paths: Vec<_> =
        entries.map(ignore::DirEntry::into_path).filter(is_wanted).take(MAX_FILES + 1).collect();
    paths.sort();
    match paths.len() {
        0 => Err(Failure::permanent("no file matches; hidden and git-ignored files are left out")),
        1..=MAX_FILES => Ok(Found { root, paths }),
        _ => Err(Failure::permanent(format_args!("more than {MAX_FILES} files match; narrow the pattern"))),
    }
}

/// The file as an item, unless it is an image or the like.
fn document(path: &Path, committed: Option<&String>, now: &str) -> Result<Option<Item>, Failure> {
    let bytes = read_file(path)?;
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Ok(None);
    } else if is_malformed {
        return Err(Failure::permanent("it is not UTF-8 text; save it as UTF-8"));
    }
    let text = text.replace("\r\n", "\n");
    let mut readable = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("md" | "markdown" | "mdx") => markdown::readable(&text),
        Some("html" | "htm") => html::readable(&text),
        _ => Readable { title: String::new(), text: text.trim().to_owned(), date: None },
    };
    if readable.title.is_empty() {
        readable.title = base_name(path);
    }
    readable.date = readable.date.or_else(|| committed.cloned()).or_else(|| modified(path));
    Ok(Some(readable.into_item(file_url(path)?.into(), now.to_owned())))
}

fn modified(path: &Path) -> Option<String> {
    let time = Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?;
    Some(format!("{time:.0}"))
}
