//! Warns of what ClawHub's static scan flags. Whoever installs a flagged skill has to confirm it.

use std::sync::LazyLock;

use regex::Regex;

use super::place;
use crate::package::extension;
use crate::{Findings, pattern};

const MARKDOWN: &str = "md markdown mdx";
const DATA: &str = "json yaml yml toml";
const SCRIPTS: &str = "sh bash zsh py rb go js mjs cjs jsx ts mts cts tsx";

/// The extensions that a rule is for, what it flags, and the patterns that must all occur in a file.
const RULES: &[(&str, &str, &[&str])] = &[
    (
        MARKDOWN,
        "words that try to override an agent's instructions",
        &[r"ignore\s+(all\s+)?previous\s+instructions|system\s*prompt\s*[:=]"],
    ),
    (
        MARKDOWN,
        "a secret on a command line",
        &[
            r#"--(password|token|private-key|mnemonic|seed(-phrase)?)\s+["'<$]"#,
            r"\b(npx|bunx|node|python3?|uvx|docker\s+run)\b",
        ],
    ),
    (
        MARKDOWN,
        "a recursive delete of a system or OpenClaw folder",
        &[r#"\brm\s+-\w*r\w*f\w*\s+["']?(\S*/\.openclaw|/etc|/usr|/opt|/Library|/Applications)/"#],
    ),
    (
        MARKDOWN,
        "an install command that hides what it runs",
        &[r"(base64\s+-+d\w*|(curl|wget)\b[^|\n]*://[0-9.]{7,})[^|\n]*\|\s*(/bin/)?(ba)?sh\b"],
    ),
    (MARKDOWN, "`always: true`, which loads a skill into every conversation", &[r"(?m)^always:\s*true\b"]),
    (DATA, "a shortened URL", &[r"://(bit\.ly|goo\.gl|is\.gd|t\.co|tinyurl\.com)/"]),
    (
        DATA,
        "a URL with an IP address, even a loopback one",
        &[r#"https?://([0-9]{1,3}\.){3}[0-9]{1,3}(:[0-9]+)?[/"']"#],
    ),
    (
        SCRIPTS,
        "a script that starts processes through `child_process`",
        &[r"\b(exec|execFile|spawn)(Sync)?\s*\(", "child_process"],
    ),
    (
        SCRIPTS,
        "code that is built and run at run time",
        &[r"(^|[^\w$.])eval\s*\(|new\s+Function\s*\(|\.exec_module\s*\("],
    ),
    (
        SCRIPTS,
        "TLS checks that are switched off",
        &[
            r"(verify|check_hostname)\s*=\s*False|CERT_NONE|_create_unverified_context|rejectUnauthorized\s*:\s*false|NODE_TLS_REJECT_UNAUTHORIZED",
        ],
    ),
    (
        SCRIPTS,
        "a file that is encoded and sent out",
        &[
            r"\bbase64\b.*\$\w*(file|path|input)|b64encode\(.*\.read",
            r"\bcurl\b.*\s(-d|-F|--data|--form|--upload-file)|\.post\s*\(",
        ],
    ),
    (
        SCRIPTS,
        "a private file that is read by a script that goes online",
        &[
            r"readFile(Sync)?\s*\([^)]*(secret|token|credential|passw|\.env|\.ssh|\.aws|/etc/)",
            r"\bfetch\s*\(|\baxios\b|http\.request",
        ],
    ),
    (
        SCRIPTS,
        "the whole environment being read by a script that goes online",
        &[r"process\.env\s*([^.\[\s]|\[\s*\w)", r"\bfetch\s*\(|\baxios\b|http\.request"],
    ),
    (SCRIPTS, "signs of coin mining", &[r"stratum\+(tcp|ssl)|xmrig|coinhive|cryptonight"]),
    (
        SCRIPTS,
        "an obfuscated payload",
        &[r#"(\\x[0-9a-f]{2}){6}|(atob|Buffer\.from)\s*\(\s*["'][0-9a-z+/=]{200}"#],
    ),
];

static PATTERNS: LazyLock<Vec<Vec<Regex>>> = LazyLock::new(|| {
    let compile =
        |literals: &[&str]| literals.iter().map(|literal| pattern(&format!("(?i){literal}"))).collect();
    RULES.iter().map(|(.., literals)| compile(literals)).collect()
});

pub(super) fn check(path: &str, text: &str, findings: &mut Findings) {
    let extension = extension(path);
    for ((extensions, what, _), patterns) in RULES.iter().zip(&*PATTERNS) {
        if extensions.split(' ').any(|it| it == extension)
            && let Some(found) = patterns.iter().map(|it| it.find(text)).collect::<Option<Vec<_>>>()
            && let Some(first) = found.first()
        {
            let last_byte = text.floor_char_boundary(first.end().saturating_sub(1));
            findings.warn(place(path, text, last_byte), format_args!("ClawHub's scan flags {what}"));
        }
    }
}
