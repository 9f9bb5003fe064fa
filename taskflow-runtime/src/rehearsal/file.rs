//! Reading and extending a test file.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::Deserialize;

use super::Case;
use crate::Error;

const LARGEST: usize = 32 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestFile {
    cases: Vec<Case>,
}

pub(super) fn read(file: &Path) -> Result<Vec<Case>, Error> {
    let missing = || "there is no such file; write it, or make it with `taskflow test --from FLOW`".into();
    text_of(file)?.map_or_else(|| Err(missing()), |text| parse(&text)).map_err(within(file))
}

/// The cases in the text of a test file.
pub fn parse(text: &str) -> Result<Vec<Case>, String> {
    if text.len() > LARGEST {
        return Err(format!("it is larger than {} MiB; use fewer items", LARGEST >> 20));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    let TestFile { cases } = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| error.render_with_formatter(&serde_saphyr::UserMessageFormatter))?;
    if cases.is_empty() { Err("`cases` is empty; add one".into()) } else { Ok(cases) }
}

/// Leaves the file's own text, with its comments and anchors, as it is.
pub(super) fn append(file: &Path, case: &Case) -> Result<(), Error> {
    let text = with_case(text_of(file)?.as_deref(), case).map_err(within(file))?;
    fs::write(file, text).map_err(Error::io("write", file))
}

fn with_case(text: Option<&str>, case: &Case) -> Result<String, String> {
    let earlier = text.map(parse).transpose()?.unwrap_or_default();
    if earlier.iter().any(|other| other.name == case.name) {
        return Err(format!("it already has the case `{}`; name this one with --case", case.name));
    }
    let text = text.unwrap_or("cases:");
    let first_entry = text.lines().find(|line| line.trim_start().starts_with("- "));
    let indent = first_entry.and_then(|line| line.split('-').next()).unwrap_or("  ");
    let entry = serde_saphyr::to_string(&[case]).map_err(|error| error.to_string())?;
    let lines = entry.split_inclusive('\n').flat_map(|line| [if line == "\n" { "" } else { indent }, line]);
    let extended = format!("{text}\n{}", lines.collect::<String>());
    parse(&extended)
        .map_err(|problem| format!("with the case added at its end, it would not load: {problem}"))?;
    Ok(extended)
}

/// No more of it than [`parse`] needs to see that it is too large.
fn text_of(file: &Path) -> Result<Option<String>, Error> {
    let mut bytes = Vec::new();
    match File::open(file).and_then(|opened| opened.take(LARGEST as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => Ok(Some(String::from_utf8_lossy(&bytes).into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", file)(error)),
    }
}

fn within(file: &Path) -> impl FnOnce(String) -> Error {
    move |problem| Error::refused(format_args!("{}: {problem}", file.display()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const AWKWARD: &str = "( |\n|\r|\t|a|é|: |- |#|\\*|'|\"|\\||null|no|1e3|0x1|1_0|010|~|<<|---|\u{1b}|\u{85}|\u{feff}|long words ){0,12}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_added_case_reads_back_as_it_was(
            text in AWKWARD,
            repeats in 1..3_usize,
            before in prop::sample::select(&[None, Some("cases:\n- name: a"), Some("---\ncases:\r\n    - name: a\r\n")][..]),
        ) {
            let text = text.repeat(repeats * repeats);
            let steps = json!({"a": {"stdout": text, "json": [{&text: text}]}});
            let case: Case = serde_json::from_value(json!({"name": "new", "steps": steps}))?;
            let written = with_case(before, &case).map_err(TestCaseError::fail)?;
            prop_assert_eq!(json!(parse(&written).unwrap().last()), json!(case), "{}", written);
        }
    }
}
