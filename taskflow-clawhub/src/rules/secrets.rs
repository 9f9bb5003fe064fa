//! Finds secrets in a package. No message quotes one.

use std::sync::LazyLock;

use regex::Regex;
use taskflow_core::Masker;

use super::place;
use crate::{Findings, pattern};

/// Credentials that can be told by their shape. The first group, if there is one, is the secret part.
static SHAPES: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let shapes = [
        ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
        ("a Slack token", r"\b(?:xox[abeprs]|xapp)-[0-9A-Za-z-]{10,}"),
        ("a Slack webhook", r"hooks\.slack\.com/(?:services|triggers|workflows)/[0-9A-Za-z/]{20,}"),
        ("a Discord webhook", r"discord(?:app)?\.com/api/webhooks/[0-9]+/[0-9A-Za-z_-]{20,}"),
        ("a Telegram token", r"[0-9]{8,12}:AA[0-9A-Za-z_-]{30,}"),
        ("a GitHub or GitLab token", r"\b(?:gh[oprsu]_|github_pat_|glpat-)[0-9A-Za-z_-]{20,}"),
        (
            "an API key",
            r"\b(?:sk-(?:ant-|proj-|or-)[0-9A-Za-z_-]|sk-[0-9A-Za-z]{4}|[rs]k_live_|AIza|clh_)[0-9A-Za-z_-]{16,}",
        ),
        ("an AWS key", r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
        ("a password in a URL", r#"://[^\s/:@"']+:([^\s/@"'$<{]{6,})@"#),
    ];
    shapes.map(|(kind, shape)| (kind, pattern(shape))).into()
});

/// A long literal that is given to a name such as `API_KEY`, or sent as a bearer token.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i)(?:(?:token|secret|passw(?:or)?d|(?:api|access|private|secret)[ _-]?key|authorization)["']?[ \t]*[:=]"#,
        r#"[ \t]*["'`]?(?:(?:basic|bearer|token) )?|bearer )([0-9a-z][0-9a-z._~+/=-]{15,})"#,
    ))
});

static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)your|example|placeholder|change-?me|replace|redacted|dummy|sample|test-token|-here|xxxxxx|^password$|environ|process\.env",
    )
});

const FIX: &str = "take it from a variable instead, and list that under `secrets`";

pub(super) fn check(path: &str, text: &str, known: &Masker, findings: &mut Findings) {
    let mut refuse = |place: String, kind: &str| findings.refuse(place, format_args!("holds {kind}; {FIX}"));
    if let Some(line) = text.lines().position(|line| known.mask(line) != line) {
        return refuse(format!("{path}:{}", line + 1), "the value of a declared secret");
    }
    if let Some((kind, found)) =
        SHAPES.iter().find_map(|(kind, shape)| Some((kind, real(shape, text).next()?)))
    {
        return refuse(place(path, text, found.start()), kind);
    }
    // With no digit in it, it is more likely a name in a script. ClawHub flags it all the same.
    let has_digit = |found: &regex::Match| found.as_str().contains(|c: char| c.is_ascii_digit());
    if let Some(found) = real(&ASSIGNMENT, text).find(has_digit) {
        refuse(place(path, text, found.start()), "what looks like a key or password");
    } else if let Some(found) = real(&ASSIGNMENT, text).next() {
        findings.warn(place(path, text, found.start()), "ClawHub's scan may take this for a secret");
    }
}

/// The matches that are not plainly stand-ins.
fn real<'a>(shape: &'a Regex, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
    let found = shape.captures_iter(text).filter_map(|found| found.get(1).or_else(|| found.get(0)));
    found.filter(|found| !STAND_IN.is_match(found.as_str()))
}
