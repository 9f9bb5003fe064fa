//! From a step's output to what people are shown.

use serde_json::Value;
use taskflow_connectors::channels::Content;
use taskflow_core::{Failure, Masker, Text};
use taskflow_lobster::expr::{Datum, Scope};

const LARGEST_MIB: u64 = 16;

/// `None` if there is nothing to send. A step's `.stdout` and its `.json` come to the same.
pub(crate) fn content_of(datum: &Datum, scope: &Scope, masker: &Masker) -> Result<Option<Content>, Failure> {
    let (Datum::String(text) | Datum::Json(text)) = datum else { return Ok(None) };
    if matches!(text, Text::Stored(handle) if handle.bytes > LARGEST_MIB << 20) {
        return Err(Failure::permanent(format_args!(
            "the content is over {LARGEST_MIB} MiB; write it to a file in a `run` step, and send its address"
        )));
    }
    let text = scope.read(text)?;
    let text = text.trim_start_matches('\u{feff}');
    let mut value = match serde_json::from_str(text) {
        Ok(Value::Number(_) | Value::Bool(_)) | Err(_) => text.into(),
        Ok(value) => value,
    };
    masker.mask_json(&mut value);
    Ok(Content::from_value(value))
}
