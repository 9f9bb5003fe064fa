//! Keeps a value from changing the structure of the JSON that the author wrote around it.

use serde::de::IgnoredAny;
use serde_json::Value;

/// Where in a JSON text something stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum JsonPlace {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

impl JsonPlace {
    /// The place after the author's character `c`.
    pub fn after(self, c: char) -> Self {
        match (self, c) {
            (Self::Outside, '"') => Self::InString,
            (Self::Outside, _) | (Self::InString, '"') => Self::Outside,
            (Self::InString, '\\') => Self::AfterBackslash,
            (Self::InString | Self::AfterBackslash, _) => Self::InString,
        }
    }

    /// The place after a value that [`encode`](Self::encode) has written here.
    pub fn after_value(self) -> Self {
        self.after('0')
    }

    /// `text` as part of the string that it is in, or else as exactly one JSON value.
    pub fn encode(self, text: &str) -> String {
        if self == Self::Outside && serde_json::from_str::<IgnoredAny>(text).is_ok() {
            return text.to_owned();
        }
        let string = Value::from(text).to_string();
        let content = &string[1..string.len() - 1];
        match self {
            Self::Outside => string,
            Self::InString => content.to_owned(),
            Self::AfterBackslash => format!("\\{content}"),
        }
    }
}
