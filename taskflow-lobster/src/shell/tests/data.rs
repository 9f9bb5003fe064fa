//! In every quoting context the command receives exactly the value, and nothing else runs.

use serde_json::{Value, json};

use super::{jumble, printed, printed_by, render, scale, scope, shell};
use crate::expr::{Arg, Origin, Scope};
use crate::shell::ShellCommand;

#[rustfmt::skip]
const FRAGMENTS: [&str; 44] = [
    "'", "\"", "\\", "\\n", "`", "$", "(", ")", "{", "}", ";", "&", "|", "<", ">", "#", "!", "%s", "=", "-n",
    " ", "\t", "\n", "\r\n", "*", "?", "[a-z]", "~", "{a,b}", "$HOME", "${v}", "$s.stdout", "esac", "2",
    "$(touch ran)", "`touch ran`", "; touch ran #", "\nEND\n", "\nTASKFLOW_END_OF_HEREDOC\n", "END",
    "é", "日本語🦞", "\u{1}\u{7f}", "\u{81}\u{88}",
];

/// A script, and what it prints. In that, `V` is the value and `T` the value without trailing newlines.
const CONTEXTS: [(&str, &str); 40] = [
    ("printf %s. a${v}b", "aTb."),
    ("printf %s. '${v}' \"$s.stdout\"", "V.V."),
    ("printf %s. 'a \"${v}\" $x' \"it's ${v}\"", "a \"V\" $x.it's V."),
    ("printf %s. a\\${v} \"\\${v}\" '\\${v}' \"\\\\${v}\"", "aT.\\V.\\V.\\V."),
    ("printf %s. $${v} \"$${v}\" '$${v}'", "$T.$V.$V."),
    ("x=1; printf %s. \"$x${v}\" \\'${v}\\\" \"\\\"${v}\"", "1V.'T\".\"V."),
    ("x=${v}; printf %s \"$x\"", "T"),
    ("x='${v}' y=1; printf %s \"$x\"", "V"),
    ("printf %s \"$(printf %s. a${v} '${v}' \"${v}\")\"", "aT.V.V."),
    ("printf %s \"$(printf %s \"$(printf '(%s)' '${v}')\")${v}\"", "(V)V"),
    ("x=`printf %s. a${v} '${v}' \"${v}\"`; printf %s \"$x\"", "aT.V.V."),
    ("printf %s \"`printf %s. \\\"${v}\\\" '${v}'`\"", "V.V."),
    ("x=`y=\\`printf %s. '${v}' a${v}\\`; printf %s \"\\$y\"`; printf %s \"$x\"", "V.aT."),
    ("printf %s. ${unset:-a${v}} ${unset:-'${v}'} ${unset-\"${v}\"}", "aT.V.V."),
    ("printf %s. \"${unset:-${v}}\" \"${unset:-\"${v}\"}\" \"${unset:-'${v}'}\"", "V.V.'V'."),
    ("x='${v}.tail'; printf %s. \"${x#${v}}\" \"${x#\"${v}\"}\" \"${x#'${v}'}\"", ".tail..tail..tail."),
    ("x=bait; printf %s \"${x%%${v}-}${#x}\"", "bait4"),
    ("printf a # it's ${v}\nprintf %s '${v}'", "aV"),
    ("printf %s. a#${v} \"$#\" ${v}#b", "a#T.0.T#b."),
    ("case '${v}' in x|'${v}') printf same;; *) printf other;; esac", "same"),
    ("case bait. in\n(${v}.) printf glob ;;\n${v}) printf glob ;;\n*) printf %s '${v}'\nesac", "V"),
    ("printf %s \"$(case a in (a) printf %s. '${v}';; esac)${v}\"", "V.V"),
    ("for x in a${v} \"${v}\"; do printf %s. \"$x\"; done", "aT.V."),
    ("if [ a${v} = a${v} ]; then printf %s '${v}'; else :; fi", "V"),
    ("f() { printf %s \"$1${v}\"; }; (f '${v}') 2>/dev/null | cat", "VV"),
    ("printf %s \\\n  \"${v}\\\n\" a\\\n${v}", "VaT"),
    ("printf %s $((1 << 2))'${v}'\nprintf %s '${v}'", "4VV"),
    ("set -eu; IFS=a; printf %s. a${v}", "aT."),
    ("cat <<END\n${v}\n'${v}' \"${v}\" \\${v} $${v}\nEND\nprintf %s '${v}'", "V\n'V' \"V\" \\V $V\nV"),
    ("cat <<'END'\n${v}\n$x `a` \\\n\\${v} \\\\\nEND\nprintf %s '${v}'", "V\n$x `a` \\\n\\V \\\\\nV"),
    ("cat << \"THE END\" | cat\nit's ${v}\nTHE END", "it's V\n"),
    ("cat <<\\END\n$(${v})\nEND\n", "$(V)\n"),
    ("cat <<-END\n\t${v}\n\tEND\nprintf %s '${v}'", "V\nV"),
    ("cat <<-'END'\n\t\t${v} $x\n\tEND\n", "V $x\n"),
    ("cat <<A; cat <<'B' # ${v}\n${v}\nA\n${v}$\nB\n", "V\nV$\n"),
    ("cat <<END\n$(printf %s. '${v}' a${v}) ${unset:-${v}} `printf %s. '${v}'`\nEND", "V.aT. V V.\n"),
    ("printf %s \"$(cat <<'END'\n${v}.\nEND\n)\"", "V."),
    ("cat <<END\na\\\nEND\n'${v}'\nEND", "aEND\n'V'\n"),
    ("sh -c 'printf %s \"$1\"' sh \"${v}\"", "V"),
    ("sh -c cat <<END\n${v}\nEND", "V\n"),
];

const BASH_CONTEXTS: [(&str, &str); 7] = [
    ("printf %s $'\\t\\'${v}\\n'", "\t'V\n"),
    ("cat <<< '${v}'", "V\n"),
    ("x=(a${v} '${v}'); printf %s. \"${x[@]}\"", "aT.V."),
    ("[[ -n a && (a${v} == a${v}) ]] && printf %s '${v}'", "V"),
    ("cat <(printf %s '${v}') <(printf %s a${v})", "VaT"),
    ("x=a-b; printf %s \"${x/-/${v}}\"", "aVb"),
    ("function f { printf %s '${v}'; }; ((1 << 2)) && f", "V"),
];

fn check(shell: &str, (source, pattern): (&str, &str), value: &str) {
    let fill = |c| match c {
        'V' => value.to_owned(),
        'T' => value.trim_end_matches('\n').to_owned(),
        _ => c.to_string(),
    };
    let expected: String = pattern.chars().map(fill).collect();
    assert_eq!(printed_by(shell, source, value), expected, "{shell}: {source}");
}

fn check_generated(shell: &str, contexts: &[(&str, &str)], values: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for &context in contexts {
        check(shell, context, "");
        check(shell, context, &FRAGMENTS.concat());
        for _ in 0..values {
            check(shell, context, &jumble(&mut random, &FRAGMENTS, 6));
        }
    }
}

#[test]
fn generated_values_arrive_intact() {
    check_generated(&shell(), &CONTEXTS, 6 * scale());
}

#[test]
fn generated_values_arrive_intact_in_bash() {
    check_generated("bash", &BASH_CONTEXTS, 6 * scale());
}

#[test]
fn a_value_of_200_kb_arrives_intact() {
    let value = FRAGMENTS.concat().repeat(200_000 / FRAGMENTS.concat().len() + 1);
    // Some shells take quadratic time to strip a pattern, and no argument of `sh` can be so long.
    let feasible = |(source, _): &(&str, &str)| !source.contains("${x#") && !source.contains("sh \"");
    for context in CONTEXTS.into_iter().filter(feasible) {
        check("/bin/sh", context, &value);
    }
}

#[test]
fn a_bare_value_is_one_word_or_none() {
    assert_eq!(printed("printf '[%s]' a ${v} b", "x  y\n\n"), "[a][x  y][b]");
    assert_eq!(printed("printf '[%s]' a ${v} $s.stdout b", "\n"), "[a][b]");
    assert_eq!(printed("echo ${v}>/dev/null", "2"), "");
}

#[test]
fn a_default_is_code_and_unknown_names_are_the_shells() {
    let default = Arg { value: json!("$(echo a) ${unset:-b}"), origin: Origin::Author };
    let command = ShellCommand::parse("x=c; echo ${v} ${x} $x.txt");
    let invocation = command.render(&Scope::new([("v".into(), default)].into())).unwrap();
    assert_eq!(invocation.argv, ["/bin/sh", "-c", "x=c; echo $(echo a) ${unset:-b} ${x} $x.txt"]);
}

#[test]
fn args_json_keeps_the_structure_that_the_author_wrote() {
    let mut random = fastrand::Rng::with_seed(2);
    for source in [
        r#"tool --args-json '{"text": "<${v}>", "q": "\""}'"#,
        r#"tool --args-json "{\"q\": \"\\\"\", \"text\": \"<${v}>\"}""#,
        r#"tool --args-json='{"q": "\"", "text": "<'"${v}"'>"}'"#,
        "tool --args-json \"$(cat <<'END'\n{\"q\": \"\\\"\", \"text\": \"<${v}>\"}\nEND\n)\"",
    ] {
        for _ in 0..8 {
            let value = jumble(&mut random, &FRAGMENTS, 12) + "\0";
            let json = printed(&format!("tool() {{ printf %s \"${{2:-${{1#*=}}}}\"; }}; {source}"), &value);
            let json: Value = serde_json::from_str(&json).unwrap();
            assert_eq!(json, json!({"text": format!("<{value}>"), "q": "\""}), "{source}");
        }
    }
}

#[test]
fn outside_a_json_string_a_value_is_one_json_value() {
    let json = |value| {
        render("openclaw.invoke --args-json '{\"a\":${v}}'", value).unwrap().direct.unwrap().remove(2)
    };
    assert_eq!(json("[1, \"x\"]"), r#"{"a":[1, "x"]}"#);
    assert_eq!(json("1,\"to\":\"all\""), r#"{"a":"1,\"to\":\"all\""}"#);
}

#[test]
fn what_the_system_cannot_carry_is_refused_with_the_reason() {
    let refusal = |value: &str| render("echo \"$s.stdout\"", value).unwrap_err().to_string();
    assert!(refusal("a\0b").contains("NUL"));
    assert!(
        refusal(&"x".repeat(1_000_001))
            .contains("size limit allows 1000000. Pass it with `stdin: $s.stdout`")
    );
    assert_eq!(printed("printf %s \"${v}\" '${v}' | wc -c", &"x".repeat(1_000_000)).trim(), "2000000");
    assert_eq!(printed("echo a # ${v}", "\0"), "a\n");
}

#[test]
fn nesting_is_limited_only_where_there_are_values() {
    for opener in ["$(", "( ", "${x:-\"", "$((", "if ", "x=(", "cat <<A\n$("] {
        let deep = opener.repeat(1000);
        assert!(
            render(&format!("{deep}${{v}}"), "").unwrap_err().to_string().contains("100 deep"),
            "{opener}"
        );
        assert_eq!(render(&deep, "").unwrap().argv[2], deep);
    }
}

#[rustfmt::skip]
const SYNTAX: [&str; 44] = [
    "${v}", "$s.stdout", "'", "\"", "\\", "`", "$", "$(", "$((", "${x", ":-", ":", "#", "(", ")", "{", "}", "[", "]",
    "[[ ", " ]]", "<<", "<<-", "<", ">&", "A", "\nA\n", "\n", " ", " ", ";", ";;", "|", "&", "=", "case ", " in ",
    "esac", "if ", "sh ", "-c ", "env ", "--args-json ", "é",
];

#[test]
fn no_script_however_broken_gets_the_text_of_a_value() {
    let mut random = fastrand::Rng::with_seed(3);
    let scope = scope("<value>");
    for _ in 0..3000 {
        let command = ShellCommand::parse(&jumble(&mut random, &SYNTAX, 20));
        if let Ok(invocation) = command.render(&scope) {
            assert!(!invocation.argv[2].contains("value"), "{}", command.source());
        }
    }
}
