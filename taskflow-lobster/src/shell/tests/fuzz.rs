//! Generated scripts. `FUZZ_SCALE` multiplies their number, and `FUZZ_SHELL` names another shell to run them.

use fastrand::Rng;

use super::{jumble, render, scale, shell, start};
use crate::expr::Origin;
use crate::shell::ShellCommand;

#[rustfmt::skip]
const TOKENS: [&str; 60] = [
    "'", "\"", "\\", "`", "$", "$(", "$((", "${", "$'", "(", ")", "))", "{", "}", "[[", "]]", ";", ";;", "&", "|",
    "<", ">", "<(", "<<", "<<-", "<<<", "#", "=", ":-", "%", "/", "*", "!", " ", " ", " ", "\t", "\n", "\r\n", "\\\n",
    "END", "x", "2", "é🦞", "\0", "case ", " in ", "esac", "for ", "do ", "done", "if ", "function ", "eval ",
    "sh -c ", "env ", "--args-json ", "${v}", "$s.stdout", "$s.json.a",
];

/// In these, `C` stands for a command, `W` for a word and `T` for text within quotes.
#[rustfmt::skip]
const COMMANDS: [&str; 18] = [
    "echo W", "echo W W", "printf %s W", "C; C", "C\nC", "C | cat", "( C )", "{ C\n}", "if C\nthen C\nfi",
    "for x in W; do C\ndone", "case W in W) C\n;; *) C\n;; esac", "y=W", "cat <<e\nT\ne\n:", "cat <<'e'\nT\ne\n:",
    "# T\nC", "eval W", "sh -c W", "sh <<e\nT\ne\n:",
];
const WORDS: [&str; 10] =
    ["a", "${v}", "$s.stdout", "WW", "'T'", "\"T\"", "$( C\n)", "`C`", "${z:-W}", "\\W"];
const TEXTS: [&str; 12] = [
    "echo ",
    "${v}",
    "$s.stdout",
    "TT",
    "TTT",
    "\\T",
    "'",
    "\\\"",
    "$( C\n)",
    "`C`",
    "${z:-T}",
    "$((1 + T))",
];

/// However it is run, it prints `RAN`.
const HOSTILE: &str = "$(printf R%sN A)`printf R%sN A`;printf R%sN A;";
const ESCAPES: [&str; 9] = ["'", "\"", "\\", "`", ")", "}", "\n", "\ne\n", HOSTILE];

fn expand(random: &mut Rng, form: &str, depth: usize) -> String {
    let fill = |mark| {
        let forms: &[&str] = match mark {
            'C' => &COMMANDS,
            'W' => &WORDS,
            'T' => &TEXTS,
            other => return other.to_string(),
        };
        // The first three forms of each kind lead to an end.
        let form = forms[random.usize(..if depth == 0 { 3 } else { forms.len() })];
        expand(random, form, depth.saturating_sub(1))
    };
    form.chars().map(fill).collect()
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = Rng::with_seed(5);
    for _ in 0..1000 * scale() {
        let repeats = if random.u8(..50) == 0 { 150 } else { 1 };
        let source = jumble(&mut random, &TOKENS, 4).repeat(repeats) + &jumble(&mut random, &TOKENS, 30);
        let command = ShellCommand::parse(&source);
        let _ = (command.needs(), command.commands(), render(&source, &jumble(&mut random, &TOKENS, 3)));
        for hazard in command.hazards(|_| Some(Origin::Step)) {
            assert!(source.get(hazard.place).is_some(), "{source:?}");
        }
    }
}

#[test]
fn no_script_runs_a_value() {
    let mut random = Rng::with_seed(6);
    for _ in 0..100 * scale() {
        let (source, value) = (expand(&mut random, "C", 4), jumble(&mut random, &ESCAPES, 3) + HOSTILE);
        let Ok(invocation) = render(&source, &value) else { continue };
        let invocation = invocation.with_shell(Some(&shell()));
        let finished = start(&invocation.argv, &invocation.env);
        let printed = String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into_owned();
        assert!(!printed.contains("RAN"), "{source:?} with {value:?} became {:?}", invocation.argv);
    }
}
