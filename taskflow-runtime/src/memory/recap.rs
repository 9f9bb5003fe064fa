//! What a successful run said, in brief.

use std::io::Read;

use taskflow_connectors::channels::Content;
use taskflow_core::{Blobs, Briefing, StoreError, Text, Tx};
use taskflow_delivery::{Purpose, outbox};
use taskflow_lobster::expr::Datum;
use taskflow_lobster::js;
use taskflow_lobster::machine::{Conclusion, Progress};

use crate::{Engine, Facts};

const LONGEST_RECAP: usize = 2000;
const LARGEST_READ: u64 = 1 << 20;
const BRIEFING_START: &str = r#"{"kind":"briefing""#;

/// What the flow delivered, or else its briefing, or else its output, with secrets masked. `None` unless it
/// succeeded, said something, and has a session or a job to keep that.
pub(crate) fn recap(
    tx: &Tx,
    engine: &Engine,
    facts: &Facts,
    conclusion: Option<&Conclusion>,
    progress: &Progress,
) -> Result<Option<String>, StoreError> {
    let is_wanted = facts.session.id().is_some() || facts.slot.is_some();
    let Some(Conclusion::Succeeded(output)) = conclusion.filter(|_| is_wanted) else { return Ok(None) };
    let blobs = engine.home.blobs(&facts.flow_id);
    let mut results = progress.finished.values().filter_map(|result| result.output.json());
    let said = match (delivered(tx, &facts.flow_id)?, output) {
        (Some(said), _) => said,
        _ if let Some(briefing) = results.find_map(|json| briefing_in(&blobs, json)) => points(&briefing),
        (None, Datum::String(text) | Datum::Json(text)) => start_of(&blobs, text, LARGEST_READ),
        (None, Datum::Absent) => String::new(),
    };
    let said = engine.masker(&facts.secrets, &engine.env).mask(said.trim());
    Ok((!said.is_empty()).then(|| js::prefix(&said, LONGEST_RECAP).to_owned()))
}

/// The text of the flow's first result, which is empty if it had nothing to send.
fn delivered(tx: &Tx, flow_id: &str) -> Result<Option<String>, StoreError> {
    let receipts = outbox::of_work(tx, flow_id)?;
    let Some(first) = receipts.iter().find(|receipt| receipt.purpose == Purpose::Result) else {
        return Ok(None);
    };
    let content = outbox::letter(tx, &first.key)?.and_then(|letter| Some(letter.message?.content));
    Ok(Some(match content {
        Some(Content::Briefing(briefing)) => points(&briefing),
        Some(Content::Text(text)) => text,
        Some(Content::Json(value)) => value.to_string(),
        Some(Content::Notice(_)) | None => String::new(),
    }))
}

fn points(briefing: &Briefing) -> String {
    briefing.points.iter().map(|point| point.text.as_str()).collect::<Vec<_>>().join("\n")
}

fn briefing_in(blobs: &Blobs, json: &Text) -> Option<Briefing> {
    let is_one = start_of(blobs, json, BRIEFING_START.len() as u64) == BRIEFING_START;
    is_one.then(|| serde_json::from_str(&start_of(blobs, json, LARGEST_READ)).ok())?
}

/// An output that cannot be read counts as empty: that is no reason to fail a run that has succeeded.
fn start_of(blobs: &Blobs, text: &Text, bytes: u64) -> String {
    let mut start = Vec::new();
    let _ = blobs.open(text).and_then(|stream| stream.take(bytes).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}
