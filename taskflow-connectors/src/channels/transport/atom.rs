//! An Atom feed that gains an entry with each message.

use std::io;

use jiff::Timestamp;
use taskflow_core::digest;

use crate::channels::render::Draft;
use crate::channels::render::html::{self, escape};

/// How many entries a feed keeps.
const KEPT: usize = 50;
const GENERATOR: &str = "<generator>taskflow</generator>";

pub fn entry(draft: &Draft) -> String {
    format!(
        "<entry>\n<id>urn:taskflow:{id}</id>\n<title>{title}</title>\n<updated>{at:.0}</updated>\n\
         <content type=\"html\">{content}</content>\n</entry>\n",
        id = escape(draft.id),
        title = escape(&draft.message.title()),
        at = draft.message.at,
        content = escape(&draft.page.clone().unwrap_or_else(|| html::fragment(&draft.blocks))),
    )
}

/// The feed with `entry` first, in place of any with the same id.
///
/// All text in a feed of ours is escaped, so every `<` opens one of our own tags.
pub fn with_entry(feed: &str, entry: &str, name: &str, now: Timestamp) -> io::Result<String> {
    if !feed.is_empty() && !feed.contains(GENERATOR) {
        return Err(io::Error::other(
            "it is not a feed that taskflow wrote; move it, or choose another path",
        ));
    }
    let entries = feed.match_indices("<entry>").filter_map(|(at, _)| feed.get(at..)?.split_once("</entry>"));
    let older = entries.map(|(older, _)| older).filter(|older| element(older, "id") != element(entry, "id"));
    let older: String = older.take(KEPT - 1).flat_map(|older| [older, "</entry>\n"]).collect();
    Ok(format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<feed xmlns=\"http://www.w3.org/2005/Atom\">\n\
         <id>{id}</id>\n<title>{title}</title>\n<updated>{now:.0}</updated>\n\
         <author><name>taskflow</name></author>\n{GENERATOR}\n{entry}{older}</feed>\n",
        id = element(feed, "id").map_or_else(|| format!("urn:taskflow:{}", digest(name)), str::to_owned),
        title = element(entry, "title").unwrap_or_default(),
    ))
}

/// The text of the first element of this name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}
