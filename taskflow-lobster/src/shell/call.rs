//! Which program a simple command starts, and what that program takes as code.

use super::syntax::{Command, Word};

const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish"];

/// Programs that hand the operand of `-c` to a shell.
const SHELL_STARTERS: [&str; 4] = ["su", "runuser", "flock", "script"];

/// Programs that start the command in their arguments: the name, the short options that take a
/// value, and how many operands come before the command.
const WRAPPERS: [(&str, &str, usize); 14] = [
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("command", "", 0),
    ("doas", "Cu", 0),
    ("env", "Cu", 0),
    ("exec", "a", 0),
    ("nice", "n", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "eio", 0),
    ("sudo", "CDghprtTuU", 0),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("xargs", "adEILnPs", 0),
];

/// A word, with its values filled in.
pub(super) struct Arg<'a> {
    pub word: &'a Word,
    pub text: String,
}

impl Arg<'_> {
    /// The text as the name of a program, without its directory.
    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// Whether the author, and not a value, made this word an option.
    pub fn is_option(&self) -> bool {
        self.word.lead().starts_with('-')
    }

    /// Whether the author, and not a value, made this word an assignment.
    pub fn is_assignment(&self) -> bool {
        self.word.lead().split_once('=').is_some_and(|(name, _)| !name.is_empty() && !name.contains('/'))
    }

    fn is_shell(&self) -> bool {
        SHELLS.contains(&self.name()) || self.text.starts_with("$SHELL") || self.text == "$BASH"
    }

    fn has_flag(&self, flag: char) -> bool {
        self.text.starts_with('-') && !self.text.starts_with("--") && self.text.contains(flag)
    }
}

/// A simple command as the shell will run it.
pub(super) struct Call<'a> {
    pub command: &'a Command,
    pub args: Vec<Arg<'a>>,
    /// Where the wrappers, such as `env`, and then the program itself are among the `args`.
    programs: Vec<usize>,
}

impl<'a> Call<'a> {
    pub fn new(command: &'a Command, values: &[&str]) -> Self {
        let args = command.words.iter().map(|word| Arg { word, text: word.spell(values) });
        let args: Vec<_> = args.filter(|arg| arg.word.quoted || !arg.text.is_empty()).collect();
        let first = args.iter().position(|arg| !arg.is_assignment());
        let programs = std::iter::successors(first, |&at| wrapped(&args, at)).collect();
        Self { command, args, programs }
    }

    /// The name of the program, past any wrappers. Empty if there are only assignments.
    pub fn program(&self) -> &str {
        self.programs.last().map_or("", |&at| self.args[at].name())
    }

    /// The arguments that the program receives.
    pub fn operands(&self) -> &[Arg<'a>] {
        self.programs.last().map_or(&[], |&at| &self.args[at + 1..])
    }

    pub fn prints_operands(&self) -> bool {
        matches!(self.program(), "echo" | "printf")
    }

    /// The words that choose a program to run.
    pub fn command_names(&self) -> impl Iterator<Item = &Arg<'a>> {
        let found = if self.program() == "find" { self.operands() } else { &[] };
        let executed = found.windows(2).filter(|pair| matches!(&*pair[0].text, "-exec" | "-execdir"));
        self.programs.iter().map(|&at| &self.args[at]).chain(executed.map(|pair| &pair[1]))
    }

    /// The scripts given to a shell with `-c`, wherever in the command that shell is named, as in
    /// `docker exec box sh -c …`.
    pub fn inline_scripts(&self) -> Vec<&Arg<'a>> {
        if self.prints_operands() {
            return Vec::new();
        }
        if SHELL_STARTERS.contains(&self.program()) {
            let pairs = self.operands().windows(2);
            let scripts = pairs.filter(|pair| pair[0].has_flag('c') || pair[0].text == "--command");
            return scripts.map(|pair| &pair[1]).collect();
        }
        let shells = self.args.iter().enumerate().filter(|(_, arg)| arg.is_shell());
        shells
            .map(|(at, _)| shell_options(&self.args[at + 1..]))
            .filter(|(options, _)| options.iter().any(|option| option.has_flag('c')))
            .filter_map(|(_, script)| script)
            .collect()
    }

    /// Where this command reads a shell script from, if it does so.
    pub fn script_source(&self) -> Option<ScriptSource<'_>> {
        let program = &self.args[*self.programs.last()?];
        if !program.is_shell() && !matches!(program.name(), "." | "source") {
            return None;
        }
        let (options, file) = shell_options(self.operands());
        let has = |flag| options.iter().any(|option| option.has_flag(flag));
        match file {
            _ if has('c') => None,
            Some(file) if !has('s') && !matches!(&*file.text, "/dev/stdin" | "/dev/fd/0") => {
                Some(ScriptSource::File(file))
            }
            _ => Some(ScriptSource::Stdin),
        }
    }
}

pub(super) enum ScriptSource<'a> {
    Stdin,
    File(&'a Arg<'a>),
}

/// If `args[at]` is a wrapper, the place of the command that it starts.
fn wrapped(args: &[Arg<'_>], at: usize) -> Option<usize> {
    let (name, valued_options, mut operands) =
        WRAPPERS.into_iter().find(|(name, ..)| *name == args[at].name())?;
    let mut rest = args.iter().enumerate().skip(at + 1);
    loop {
        let (next, arg) = rest.next()?;
        if arg.is_option() {
            if name == "command" && (arg.has_flag('v') || arg.has_flag('V')) {
                return None;
            }
            if arg.text.len() == 2 && arg.text.ends_with(|flag| valued_options.contains(flag)) {
                rest.next();
            }
        } else if operands > 0 {
            operands -= 1;
        } else if !arg.is_assignment() {
            return Some(next);
        }
    }
}

/// Splits a shell's arguments into its options and its first operand.
fn shell_options<'s, 'a>(args: &'s [Arg<'a>]) -> (&'s [Arg<'a>], Option<&'s Arg<'a>>) {
    let mut count = 0;
    while let Some(arg) = args.get(count).filter(|arg| is_shell_option(&arg.text)) {
        let takes_value = arg.text.ends_with(['o', 'O']) || arg.text == "--rcfile";
        count = args.len().min(count + 1 + usize::from(takes_value));
        if matches!(&*arg.text, "-" | "--") {
            break;
        }
    }
    (&args[..count], args.get(count))
}

fn is_shell_option(text: &str) -> bool {
    let flags = text.strip_prefix(['-', '+']);
    flags.is_some_and(|flags| flags.chars().all(|c| c.is_ascii_alphabetic() || c == '-'))
}
