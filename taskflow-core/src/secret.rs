//! References to secrets, and the masking of their values.

use std::path::PathBuf;
use std::{fs, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Env;

/// Where to find a secret: `{env: NAME}` or `{file: PATH}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", try_from = "Value")]
#[schemars(!try_from)]
pub enum SecretRef {
    /// The name of an environment variable.
    Env(String),
    /// A file that holds only the secret.
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("the variable {0} is not set; export it where taskflow runs")]
    Unset(String),
    #[error("cannot read the secret in {}: {cause}; check the path, and who may read the file", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("write a secret as a reference, {{env: NAME}} or {{file: PATH}}, not as its value")]
    NotAReference,
}

impl SecretRef {
    pub fn read(&self, env: &Env) -> Result<String, SecretError> {
        match self {
            Self::Env(name) => env.get(name).ok_or_else(|| SecretError::Unset(name.clone())),
            Self::File(path) => fs::read_to_string(path)
                .map(|text| text.trim_start_matches('\u{feff}').trim().to_owned())
                .map_err(|cause| SecretError::Unreadable { path: path.clone(), cause }),
        }
    }
}

/// Written out because serde's own error would quote a secret that was pasted in place of a reference.
impl TryFrom<Value> for SecretRef {
    type Error = SecretError;

    fn try_from(value: Value) -> Result<Self, SecretError> {
        let only = value.as_object().filter(|keys| keys.len() == 1).and_then(|keys| keys.iter().next());
        match only {
            Some((key, Value::String(name))) if key == "env" => Ok(Self::Env(name.clone())),
            Some((key, Value::String(path))) if key == "file" => Ok(Self::File(path.into())),
            _ => Err(SecretError::NotAReference),
        }
    }
}

/// Replaces secret values in text that is about to be logged, stored as an error or shown.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Masker {
    /// Longest first, so that a secret that contains another is hidden whole.
    spellings: Vec<String>,
}

impl Masker {
    pub const MASK: &str = "***";

    /// Hides `secret` as it is, line by line, and as JSON or a URL would spell it.
    pub fn add(&mut self, secret: &str) {
        for line in secret.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let quoted = Value::from(line).to_string();
            let escaped = quoted.get(1..quoted.len() - 1).unwrap_or(line).to_owned();
            let encoded = url::form_urlencoded::byte_serialize(line.as_bytes()).collect();
            self.spellings.extend([line.to_owned(), escaped, encoded]);
        }
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.spellings.dedup();
    }

    pub fn mask(&self, text: &str) -> String {
        self.spellings.iter().fold(text.to_owned(), |text, secret| text.replace(secret, Self::MASK))
    }

    /// Masks every string in `value`.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl std::fmt::Debug for Masker {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Masker").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_every_spelling() {
        let mut masker = Masker::default();
        masker.add("k\"e/y");
        masker.add("k\"e/y-and-more");
        assert_eq!(masker.mask(r#"k"e/y-and-more k\"e/y ?key=k%22e%2Fy"#), "*** *** ?key=***");
    }

    #[test]
    fn a_pasted_secret_is_not_quoted_back() {
        let error = serde_json::from_str::<SecretRef>("\"xoxb-123\"").unwrap_err().to_string();
        assert!(error.contains("{env: NAME}") && !error.contains("xoxb"), "{error}");
    }
}
