//! What a command needs from the machine that it runs on.

use super::script::Script;
use super::{ShellCommand, direct};
use crate::expr::Piece;

/// How many levels of `sh -c "sh -c …"` are looked into.
const MAX_NESTING: usize = 3;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Needs {
    /// As written. Builtins, the command's own functions and computed names are left out.
    pub programs: Vec<String>,
    /// The variables that the shell expands, whoever sets them.
    pub variables: Vec<Variable>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// Whether this use copes with its being unset, as `${NAME:-default}` does.
    pub has_default: bool,
}

impl ShellCommand {
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        needs.add(self.source(), MAX_NESTING);
        needs
    }
}

impl Needs {
    fn add(&mut self, text: &str, nesting: usize) {
        let pieces = [Piece::Code(text.to_owned())];
        let script = Script::read(&pieces);
        self.variables.extend_from_slice(&script.outline.variables);
        for call in script.calls() {
            let names = call.command_names().map(|name| &name.text);
            self.programs.extend(names.filter(|name| is_program(name, text)).cloned());
            if let Some(nesting) = nesting.checked_sub(1) {
                call.inline_scripts().iter().for_each(|inner| self.add(&inner.text, nesting));
            }
        }
    }
}

fn is_program(name: &str, script: &str) -> bool {
    let definitions = [format!("{name}()"), format!("{name} ()"), format!("function {name}")];
    !name.contains('$') && direct::is_external(name) && !definitions.iter().any(|it| script.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_programs_at_any_depth() {
        let text = "log() { echo $1; }; log $(date); timeout 5 curl x | sh -c 'jq .'; $tool; ./post.sh";
        assert_eq!(
            ShellCommand::parse(text).needs().programs,
            ["date", "timeout", "curl", "sh", "jq", "./post.sh"]
        );
    }

    #[test]
    fn lists_only_the_variables_that_the_shell_expands() {
        let text =
            "awk '{print $NF}' \"$FILE\" ${LIMIT:-5} ${KEY:?} \\$NOT $1 # $NOR\ncat <<'END'\n$NEITHER\nEND";
        let variables = ShellCommand::parse(text).needs().variables;
        let found: Vec<_> = variables.iter().map(|it| (it.name.as_str(), it.has_default)).collect();
        assert_eq!(found, [("FILE", false), ("LIMIT", true), ("KEY", false)]);
    }
}
