//! Finds copies of a story by id, by address and by text, in time linear in the number of items.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use jiff::SignedDuration;

use super::Reason;
use super::fields::Traced;
use super::fingerprint::Fingerprint;
use super::story::normalise;

/// The same words further apart than this are a recurring notice, not a copy.
const REPRINT_WINDOW: SignedDuration = SignedDuration::from_hours(72);

type Kept<'a> = &'a Traced<'a>;

/// The items kept so far.
#[derive(Default)]
pub(super) struct Index<'a> {
    by_id: HashMap<(Option<&'a str>, Cow<'a, str>), Kept<'a>>,
    by_url: HashMap<String, Kept<'a>>,
    /// Only for the further items of an address that holds several.
    by_url_and_title: HashMap<(String, Cow<'a, str>), Kept<'a>>,
    /// The position in `texts` of the latest text with each band.
    by_band: HashMap<u64, usize>,
    texts: Vec<(Kept<'a>, Fingerprint)>,
}

impl<'a> Index<'a> {
    /// Keeps the item unless it is a copy of one that was kept before.
    pub fn admit(&mut self, item: Kept<'a>) -> Result<(), Reason> {
        let copy = |by, original: Option<Kept>| match original {
            Some(original) => Err(Reason::Duplicate { by, of: original.link().to_owned() }),
            None => Ok(()),
        };
        let (id, url) = (scoped_id(item), normalise(&item.url));
        copy("id", id.as_ref().and_then(|id| self.by_id.get(id)).copied())?;
        copy("URL", self.same_url(item, &url))?;
        let content = item.text("content");
        let text = Fingerprint::of(&content)
            .or_else(|| Fingerprint::of(&format!("{} {content}", item.text("title"))));
        copy("text", text.as_ref().and_then(|text| self.same_text(item, text)))?;

        self.by_id.extend(id.map(|id| (id, item)));
        match self.by_url.entry(url) {
            Entry::Vacant(first) => _ = first.insert(item),
            Entry::Occupied(taken) => {
                self.by_url_and_title.extend([((taken.key().clone(), item.text("title")), item)]);
            }
        }
        if let Some(text) = text {
            self.by_band.extend(text.bands().map(|band| (band, self.texts.len())));
            self.texts.push((item, text));
        }
        Ok(())
    }

    fn same_url(&self, item: Kept<'a>, url: &str) -> Option<Kept<'a>> {
        let first = *self.by_url.get(url)?;
        if share_a_page(first, item) {
            return self.by_url_and_title.get(&(url.to_owned(), item.text("title"))).copied();
        }
        Some(first)
    }

    fn same_text(&self, item: &Traced, text: &Fingerprint) -> Option<Kept<'a>> {
        let mut candidates = text.bands().filter_map(|band| self.texts.get(*self.by_band.get(&band)?));
        let original =
            candidates.find(|(other, other_text)| could_reprint(item, other) && text.resembles(other_text));
        original.map(|(original, _)| *original)
    }
}

/// An id holds within its source, unless it is a URI, which holds everywhere.
fn scoped_id<'a>(item: &Traced<'a>) -> Option<(Option<&'a str>, Cow<'a, str>)> {
    let id = Some(item.text("id")).filter(|id| !id.is_empty())?;
    let is_uri = ["http:", "https:", "tag:", "urn:"].iter().any(|scheme| id.starts_with(scheme));
    Some((item.source().filter(|_| !is_uri), id))
}

/// Whether two items at one address are different entries on it, as in a changelog.
fn share_a_page(one: &Traced, other: &Traced) -> bool {
    let anchored = one.url.fragment().zip(other.url.fragment()).is_some_and(|(a, b)| a != b);
    let listed_apart = one.url == other.url
        && one.source().is_some_and(|source| other.source() == Some(source))
        && [one, other].iter().all(|item| !item.text("id").is_empty());
    (anchored || listed_apart) && one.text("title") != other.text("title")
}

/// An outlet puts the same boilerplate under many headlines, so within one the headline must match too.
fn could_reprint(one: &Traced, other: &Traced) -> bool {
    one.as_of.start().duration_until(other.as_of.start()).abs() <= REPRINT_WINDOW
        && (one.outlet() != other.outlet() || one.text("title").eq_ignore_ascii_case(&other.text("title")))
}
