//! The gate that a new skill's `SKILL.md` must pass, at its strictest: for a new publisher.

use std::collections::HashSet;

use crate::{Findings, manifest};

const MIN_WORDS: usize = 45;
const MIN_CHARACTERS: usize = 260;
/// Below this, out of 100, a skill is hidden until a moderator has seen it.
const MIN_SCORE: usize = 72;

/// ClawHub takes these for signs of mass-produced text.
const FILLER: [&str; 8] = [
    "expert guidance for",
    "help with this skill",
    "learning guidance",
    "practical skill guidance",
    "project ideas",
    "resource recommendations",
    "step-by-step tutorials",
    "tips and techniques",
];

pub(super) fn check(body: &str, findings: &mut Findings) {
    let body = body.to_lowercase();
    let words: Vec<_> = body.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let characters = body.chars().filter(|c| !c.is_whitespace()).count();
    let filler = FILLER.iter().filter(|phrase| body.contains(**phrase)).count();
    let lines_after = |marks: &[&str]| {
        body.lines().filter(|line| marks.iter().any(|mark| line.trim_start().starts_with(mark))).count()
    };

    let flaws = [
        (words.len() < 80, 24),
        (words.iter().collect::<HashSet<_>>().len() * 100 < words.len() * 45, 14),
        (lines_after(&["# ", "## ", "### "]) < 2, 10),
        (lines_after(&["- ", "* "]) < 3, 8),
        (filler > 0, (filler * 9).min(28)),
    ];
    let penalty: usize = flaws.iter().filter(|(applies, _)| *applies).map(|(_, points)| points).sum();
    let advice = "write 80 words or more about this skill, with two headings and three bullets";
    if words.len() < MIN_WORDS || characters < MIN_CHARACTERS || (filler >= 3 && words.len() < 120) {
        findings.refuse(manifest::FILE, format_args!("ClawHub would reject the text as too thin; {advice}"));
    } else if penalty > 100 - MIN_SCORE {
        findings.warn(manifest::FILE, format_args!("ClawHub would hold the skill for review; {advice}"));
    }
}
