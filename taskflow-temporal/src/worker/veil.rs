//! Secrets stay on workers, even when a step prints one.

use std::fs;

use serde::Serialize;
use serde::de::DeserializeOwned;
use taskflow_core::{Blobs, Masker};
use taskflow_lobster::machine::{Answer, Outcome};
use taskflow_runtime::Error;

use crate::flow::{Done, Remarks, Said};

/// Masks what is about to leave the worker: the answer to the request `key`, and its `new` stored outputs.
pub fn hide_secrets(
    done: &mut Done,
    key: &str,
    blobs: &Blobs,
    new: &[String],
    masker: &Masker,
) -> Result<(), Error> {
    let mut has_hidden = match &mut done.answer {
        Answer::Performed(report) => {
            hide(&mut report.note, masker)?
                | match &mut report.outcome {
                    Outcome::Failed(_) | Outcome::NothingNew | Outcome::Interrupted => false,
                    outcome => hide(outcome, masker)?,
                }
        }
        Answer::Evaluated(value) => hide(value, masker)?,
        _ => false,
    };
    for said in &mut done.remarks.said {
        if let Said::Printed(text) = said {
            has_hidden |= hide(text, masker)?;
        }
    }
    for path in new.iter().map(|name| blobs.folder().join(name)) {
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        let text = String::from_utf8_lossy(&bytes);
        let hidden = masker.mask(&text);
        if hidden != text {
            fs::write(&path, hidden).map_err(Error::io("write", &path))?;
            has_hidden = true;
        }
    }
    if has_hidden {
        let step = key.split_once('#').map_or(key, |(step, _)| step);
        done.remarks.add(Remarks::warning(format_args!(
            "the output of step `{step}` held a secret, which does not leave its worker: later steps get `{}` \
             in its place, and should read it from their environment",
            Masker::MASK
        )));
    }
    Ok(())
}

/// Says whether there was anything to hide.
fn hide<T: Serialize + DeserializeOwned>(value: &mut T, masker: &Masker) -> Result<bool, Error> {
    let plain = serde_json::to_value(&*value).map_err(Error::refused)?;
    let mut hidden = plain.clone();
    masker.mask_json(&mut hidden);
    if hidden == plain {
        return Ok(false);
    }
    let too_short = |_| Error::refused("a secret is too short to be told from the rest of the step's result");
    *value = serde_json::from_value(hidden).map_err(too_short)?;
    Ok(true)
}
