//! From a step's output to what people are shown.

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
    Ok(Content::from_masked_output(&scope.read(text)?, masker))
}
