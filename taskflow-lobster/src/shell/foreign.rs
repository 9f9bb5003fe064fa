//! Where other interpreters take their code. A value reaches them intact, and may run there.

use super::call::{Arg, Call};

/// Interpreters, and the options whose value is code. Given no operand, they run their input.
const INTERPRETERS: [(&str, &[&str]); 14] = [
    ("bun", &["-e", "--eval"]),
    ("deno", &["eval"]),
    ("lua", &["-e"]),
    ("mysql", &["-e", "--execute"]),
    ("node", &["-e", "-p", "--eval", "--print"]),
    ("osascript", &["-e"]),
    ("perl", &["-e", "-E", "-le", "-ne", "-pe"]),
    ("php", &["-r"]),
    ("powershell", &["-c", "-Command"]),
    ("psql", &["-c", "--command"]),
    ("pwsh", &["-c", "-Command"]),
    ("python", &["-c"]),
    ("Rscript", &["-e"]),
    ("ruby", &["-e"]),
];

/// The arguments of `call` that its program takes as code.
pub(super) fn code_args<'s, 'a>(call: &'s Call<'a>) -> Vec<&'s Arg<'a>> {
    let args = call.operands();
    match call.program() {
        "ssh" => operands(args, &["-F", "-i", "-J", "-l", "-o", "-p"], &[]).skip(1).collect(),
        "sqlite3" => operands(args, &["-separator"], &[]).skip(1).collect(),
        "watch" => operands(args, &["-n"], &[]).collect(),
        "awk" | "gawk" => operands(args, &["-F", "-f", "-v"], &[]).take(1).collect(),
        "sed" => operands(args, &["-f"], &[]).take(1).collect(),
        "jq" => {
            let bindings = ["--arg", "--argjson", "--rawfile", "--slurpfile"];
            operands(args, &["-f"], &bindings).take(1).collect()
        }
        program => {
            let options = code_options(program).unwrap_or_default();
            args.windows(2).filter(|pair| options.contains(&&*pair[0].text)).map(|pair| &pair[1]).collect()
        }
    }
}

/// Whether the program of `call` takes its standard input as code.
pub(super) fn runs_input(call: &Call<'_>) -> bool {
    let first = call.operands().iter().find(|arg| !arg.is_option() || arg.text == "-");
    match call.program() {
        "ssh" | "sqlite3" | "psql" | "mysql" => true,
        program => code_options(program).is_some() && first.is_none_or(|arg| arg.text == "-"),
    }
}

fn code_options(program: &str) -> Option<&'static [&'static str]> {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.into_iter().find(|(name, _)| *name == unversioned).map(|(_, options)| options)
}

/// The arguments that are neither options nor the one or two values of an option.
fn operands<'s, 'a>(
    args: &'s [Arg<'a>],
    with_one: &[&str],
    with_two: &[&str],
) -> impl Iterator<Item = &'s Arg<'a>> {
    let mut values_left = 0;
    args.iter().filter(move |arg| {
        if values_left > 0 {
            values_left -= 1;
            return false;
        }
        let text = arg.text.as_str();
        values_left = if with_two.contains(&text) { 2 } else { usize::from(with_one.contains(&text)) };
        !arg.is_option()
    })
}
