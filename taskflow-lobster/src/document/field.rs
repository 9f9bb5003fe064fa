//! Mappings with known keys. One declaration gives both the reader and the JSON Schema.

use std::marker::PhantomData;

use super::problem::Report;
use super::tree::{Entry, Node};
use super::unknown_key;
use crate::workflow::Span;
use crate::{AddedKey, spelling};

/// A kind of value that a key can have.
pub trait Shape: Sized {
    /// Completes "`key` must be …".
    const EXPECTED: &'static str;
    /// Completes "write `key: …`".
    const EXAMPLE: &'static str;

    fn read(node: &Node) -> Option<Self>;
}

/// A key that a mapping may have.
pub struct Field<T> {
    pub name: &'static str,
    pub entry: Option<Entry>,
    shape: PhantomData<T>,
}

impl<T> Field<T> {
    pub fn named(name: &'static str) -> Self {
        Self { name, entry: None, shape: PhantomData }
    }

    /// The entry, unless it is missing or null.
    pub fn filled(&self) -> Option<&Entry> {
        self.entry.as_ref().filter(|entry| !entry.value.is_null())
    }

    pub fn key_span(&self) -> Span {
        self.entry.as_ref().map_or(0..0, |entry| entry.key_span.clone())
    }

    /// The place of the value.
    pub fn span(&self) -> Span {
        self.entry.as_ref().map_or(0..0, place_of)
    }
}

impl<T: Shape> Field<T> {
    /// The value. One of another shape is an error.
    pub fn get(&self, report: &mut Report) -> Option<T> {
        let entry = self.entry.as_ref()?;
        T::read(&entry.value).or_else(|| {
            let message =
                format!("`{}` must be {}, but it is {}", entry.key, T::EXPECTED, entry.value.describe());
            report.error(&place_of(entry), message, self.fix());
            None
        })
    }

    /// The value. One of another shape is ignored with a warning, since Lobster loads the file.
    pub fn get_or_ignore(&self, report: &mut Report) -> Option<T> {
        let entry = self.filled()?;
        T::read(&entry.value).or_else(|| {
            let message =
                format!("`{}` is ignored: it is {}, not {}", entry.key, entry.value.describe(), T::EXPECTED);
            report.warn(&place_of(entry), message, self.fix());
            None
        })
    }

    /// The value, which `owner`, written at `span`, must have.
    pub fn require(&self, owner: &str, span: &Span, report: &mut Report) -> Option<T> {
        if self.entry.is_none() && !report.has_misspelt(self.name, span) {
            let fix = format!("add `{}: {}`", self.name, T::EXAMPLE);
            report.error(span, format!("{owner} has no `{}`", self.name), fix);
        }
        self.get(report)
    }

    fn fix(&self) -> String {
        format!("write it like `{}: {}`", self.name, T::EXAMPLE)
    }
}

/// Where to point for an entry's value. An empty one has no place of its own.
pub fn place_of(entry: &Entry) -> Span {
    if entry.value.span.is_empty() { entry.key_span.clone() } else { entry.value.span.clone() }
}

/// A struct of [`Field`]s, declared with [`keys!`].
pub trait Keys: Default {
    const NAMES: &'static [&'static str];

    fn slot(&mut self, name: &str) -> Option<&mut Option<Entry>>;

    /// Sorts a mapping's entries into its own keys and those that `dialect` adds, and reports the rest.
    fn sort(node: &Node, dialect: &[AddedKey], report: &mut Report) -> (Self, Vec<(AddedKey, Entry)>) {
        let (mut keys, mut added) = (Self::default(), Vec::new());
        let names: Vec<_> = Self::NAMES.iter().copied().chain(dialect.iter().map(|key| key.name)).collect();
        for (name, entry) in
            recognise(node.entries().unwrap_or_default(), &names, report, unknown_key::report)
        {
            match keys.slot(name) {
                Some(slot) => *slot = Some(entry.clone()),
                None => {
                    added
                        .extend(dialect.iter().find(|key| key.name == name).map(|key| (*key, entry.clone())));
                }
            }
        }
        (keys, added)
    }

    fn of(node: &Node, report: &mut Report) -> Self {
        Self::sort(node, &[], report).0
    }
}

/// The entries whose keys are among `names` but for case and separators, each with its proper name.
pub fn recognise<'name, 'entry>(
    entries: &'entry [Entry],
    names: &[&'name str],
    report: &mut Report,
    unknown: fn(&Entry, &[&str], &mut Report),
) -> Vec<(&'name str, &'entry Entry)> {
    let mut found: Vec<(&str, &Entry)> = Vec::new();
    for entry in entries {
        let exact = names.iter().find(|&&name| name == &*entry.key);
        let Some(&name) = exact.or_else(|| names.iter().find(|name| spelling::same(name, &entry.key))) else {
            unknown(entry, names, report);
            continue;
        };
        let Some((_, kept)) = found.iter_mut().find(|(other, _)| *other == name) else {
            found.push((name, entry));
            continue;
        };
        let ignored = if exact.is_some() { std::mem::replace(kept, entry) } else { entry };
        let message = format!("`{}` is ignored: it is the same key as `{}`", ignored.key, kept.key);
        report.warn(&ignored.key_span, message, "remove one of the two");
    }
    found
}

/// Declares a mapping's keys. A key's doc comment is its description in the schema, `as` gives its
/// spelling in the file, and `needs` lists the keys that the schema requires.
macro_rules! keys {
    ($name:ident $(needs $($needed:literal),+)? {
        $($(#[doc = $doc:literal])+ $key:ident $(as $spelled:literal)?: $shape:ty,)+
    }) => {
        pub struct $name {
            $($(#[doc = $doc])+ pub $key: $crate::document::field::Field<$shape>,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $crate::document::field::Field::named([$($spelled,)? stringify!($key)][0]),)+ }
            }
        }

        impl $crate::document::field::Keys for $name {
            const NAMES: &'static [&'static str] = &[$([$($spelled,)? stringify!($key)][0]),+];

            fn slot(&mut self, name: &str) -> Option<&mut Option<$crate::document::tree::Entry>> {
                $(if name == self.$key.name {
                    return Some(&mut self.$key.entry);
                })+
                None
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let keys = Self::default();
                let properties = [$((keys.$key.name, concat!($($doc),+), generator.subschema_for::<$shape>())),+];
                $crate::document::schema::mapping(properties, &[$($($needed),+)?])
            }
        }
    };
}
pub(super) use keys;
