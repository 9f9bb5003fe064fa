//! Items from Rust's values, and back through serde.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Item, quoted};

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(out)
    }
}

impl From<&str> for Item {
    fn from(text: &str) -> Self {
        Self::known_valid(quoted(text))
    }
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Self> for Item {
    fn from(item: &Self) -> Self {
        item.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Item {
    fn from(value: Option<T>) -> Self {
        value.map(T::into).unwrap_or_default()
    }
}

impl<T: Into<Self>> FromIterator<T> for Item {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::array(&elements.into_iter().map(T::into).collect::<Vec<_>>())
    }
}

macro_rules! from_json {
    ($($source:ty),*) => {$(
        impl From<$source> for Item {
            fn from(value: $source) -> Self {
                Self::known_valid(Value::from(value).to_string())
            }
        }
    )*};
}
from_json!(bool, usize, f64, Value);
