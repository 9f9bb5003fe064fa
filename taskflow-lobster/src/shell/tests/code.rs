//! Where the shell would run a value, only a harmless one gets through.

use super::{printed, render, scope};
use crate::expr::{Origin, Reference, Template};
use crate::shell::{CodeContext, HazardKind, Invocation, ShellCommand};

fn hazards(source: &str) -> Vec<HazardKind> {
    let origin = |reference: &Reference| (reference.to_string() == "${v}").then_some(Origin::Argument);
    ShellCommand::parse(source).hazards(origin).into_iter().map(|hazard| hazard.kind).collect()
}

fn assert_code(context: CodeContext, sources: &[&str]) {
    for source in sources {
        assert_eq!(hazards(source), [HazardKind::Shell(context)], "{source}");
        assert!(render(source, "a;b").is_err() && render(source, "bin/a-1.sh").is_ok(), "{source}");
        let source = source.replace("${v}", "$s.stdout");
        assert!(render(&source, "word").is_err() && render(&source, "-1.5\n").is_ok(), "{source}");
    }
}

#[test]
fn the_name_of_a_command_is_code() {
    #[rustfmt::skip]
    assert_code(CodeContext::CommandName, &[
        "${v}", "\"${v}\" a", "./bin/${v} a", "a; ${v}", "a | ${v}", "a &&\n${v}", "A=1 2>/dev/null ${v}", "(${v})",
        "if ! ${v}; then :; fi", "for a in b; do ${v}; done", "case a in a) ${v};; esac", "echo \"$(${v})\"",
        "echo `${v}`", "f() { ${v}; }", "exec ${v}", "env -u A B=1 nohup ${v}", "timeout -s KILL 5 ${v}",
        "xargs -n 1 ${v}", "find . -exec ${v} {} +", "$(echo ${v})", "${unset:-${v}}", "x[${v}]=1", "cat <<A\n$(${v})\nA",
    ]);
}

#[test]
fn text_for_another_shell_is_code() {
    assert_code(
        CodeContext::Eval,
        &["eval echo '${v}'", "command eval \"$(echo ${v})\"", "trap 'rm ${v}' 0"],
    );
    #[rustfmt::skip]
    assert_code(CodeContext::InlineScript, &[
        "sh -c 'echo ${v}'", "/bin/bash -eo pipefail -lc \"echo ${v}\"", "sudo -u ops sh -c -- \"${v} a\"",
        "docker exec box sh -c 'echo ${v}'", "\"$SHELL\" -c 'echo ${v}'", "su ops -c 'echo ${v}'",
        "sh -c \"$(cat <<A\necho ${v}\nA\n)\"",
    ]);
    #[rustfmt::skip]
    assert_code(CodeContext::ShellInput, &[
        "sh <<A\necho ${v}\nA", "bash -s a <<'A'\necho ${v}\nA", "<<A env sh\n${v}\nA", "cat <<A | sh\n${v}\nA",
        "cat <<A |\n${v}\nA\nsh", "echo 'echo ${v}' | tee log | sh", "{ echo ${v}; echo b; } | sh", "bash <<< '${v}'",
        "for a in b; do echo ${v}; done | sh -", ". /dev/stdin <<A\n${v}\nA", "source <(echo ${v})",
    ]);
}

#[test]
fn arithmetic_and_names_are_code() {
    #[rustfmt::skip]
    assert_code(CodeContext::Arithmetic, &[
        "echo $(( (${v} + 1) * 2 ))", "echo \"$(( ${x:-${v}} ))\"", "cat <<A\n$((${v}))\nA", "(( ${v} > 1 ))",
        "echo $(( $(echo ${v}) ))", "let x=${v}", "[[ \"${v}\" -gt 1 ]]", "echo ${x[${v}]}", "echo ${x:${v}:1}",
        "echo $[${v}]",
    ]);
    assert_code(CodeContext::Syntax, &["echo ${TOKEN_${v}}", "echo a >&${v}"]);
}

#[test]
fn nothing_else_is_refused() {
    for source in [
        "A=${v} env B=${v} sudo -u ${v} timeout ${v} tool ${v} > ${v}",
        "command -v ${v}; echo eval sh -c ${v}; x[0]=${v}; y=(${v})",
        "sh script.sh ${v} <<A\n${v}\nA",
        "sh -c 'echo \"$1\"' sh ${v}",
        "echo ${v} | sh script.sh; echo ${v} | grep sh; echo ${v}; curl ${v} | sh",
        "echo $(( $(printf %s \"${v}\" | wc -c) + $(date -d \"${v}\" +%s) ))",
        "echo $(case ${v} in ${v}) echo;; a|${v}) echo;; esac) ${v}",
        "for a in ${v}; do [ ${v} -gt 1 ] || [[ a && ${v} == b ]]; done",
        "((echo ${v}); echo ${v})",
        "jq -r --arg a ${v} .a ${v}; awk -v a=${v} 1 ${v}; python3 tool.py ${v} <<A\n${v}\nA",
    ] {
        assert_eq!(hazards(source), [], "{source}");
        assert!(render(source, "a; b").is_ok(), "{source}");
    }
}

#[test]
fn a_harmless_value_works_as_code() {
    assert_eq!(printed("echo $(( $s.stdout * 2 )); sh -c 'echo $s.stdout up'", "21\n"), "42\n21 up\n");
    assert_eq!(printed("${v} a; KEY_echo=b; eval \"${v} ${KEY_${v}}\"", "echo"), "a\nb\n");
    assert_eq!(printed("cat <<${v}\na\n${v}\necho b", "END"), "a\nb\n");
    assert_eq!(printed("sh <<END\ncat <<A\n${v}\nA\nEND", "END"), "END\n");
}

#[test]
fn a_value_cannot_hide_the_code_after_it() {
    let mut scope = scope("");
    scope.record("web", crate::expr::Output::Text("touch ran".into()).into());
    assert!(ShellCommand::parse("${v} $web.stdout").render(&scope).is_err());
    assert!(render("env ${v} tool", "LD_PRELOAD=x").is_err());
    assert!(render("${v} 'echo $s.stdout'", "eval").is_err());
}

#[test]
fn a_refusal_shows_the_env_form() {
    assert_eq!(
        render("sh -c 'echo $s.stdout'", "a").unwrap_err().to_string(),
        "`$s.stdout` is not a number, and in the script of `sh -c` the shell would run it. Give the step \
         `env: {VALUE: \"$s.stdout\"}` and read it there, as in `sh -c 'echo \"$VALUE\"'`"
    );
}

#[test]
fn the_code_of_other_interpreters_is_reported_and_still_runs() {
    for (program, source) in [
        ("python3.12", "python3.12 -c \"print('${v}')\" ${other}"),
        ("python3", "python3 - <<'A'\nprint('${v}')\nA"),
        ("node", "env A=1 node -e 'f(${v})'"),
        ("ssh", "ssh -p 22 host ls ${v}"),
        ("jq", "jq -r --arg a b '.${v}' file"),
        ("awk", "awk -F , '/${v}/'"),
    ] {
        assert_eq!(hazards(source), [HazardKind::Foreign(program.into())], "{source}");
        assert!(render(source, "a; b").is_ok(), "{source}");
    }
    let hazard = ShellCommand::parse("ssh host ${v}").hazards(|_| Some(Origin::Argument)).remove(0);
    assert_eq!(
        (hazard.message().as_str(), hazard.place),
        ("`ssh` would run `${v}` as part of its code", 9..13)
    );
}

#[test]
fn separate_words_are_guarded_alike() {
    let argv = |words: &[&str]| {
        let pieces = |word: &&str| Template::new(*word).pieces(&scope("a; b\n")).unwrap();
        Invocation::of_words(&words.iter().map(pieces).collect::<Vec<_>>()).map(|invocation| invocation.argv)
    };
    assert_eq!(argv(&["echo", "it's $x", "", "${v}"]).unwrap(), ["echo", "it's $x", "", "a; b\n"]);
    assert!(argv(&["sh", "-c", "echo ${v}"]).is_err());
    assert!(argv(&["${v}"]).is_err());
}

#[test]
fn commands_are_listed_with_their_words() {
    let commands = ShellCommand::parse("A=1 exec --json 'a b' | approve; B=2").commands();
    assert_eq!(commands, [vec!["exec", "--json", "a b"], vec!["approve"]]);
}
