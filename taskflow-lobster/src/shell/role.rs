//! What each value is to the command that receives it.

use std::ops::Range;

use super::call::{Call, ScriptSource};
use super::json::JsonPlace;
use super::syntax::{Outline, Unit, Word};
use super::{CodeContext, foreign};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    /// Part of the JSON of `--args-json`.
    Json(JsonPlace),
    /// Code of the interpreter with this name.
    Foreign(String),
    Code(CodeContext),
}

/// The role of each value in `outline`, whose commands are `calls`.
pub(super) fn roles(outline: &Outline, calls: &[Call<'_>]) -> Vec<Role> {
    let mut casting = Casting { outline, calls, roles: vec![Role::Data; outline.quoting.len()] };
    // Later passes overrule earlier ones: being code matters most.
    for call in calls {
        casting.json(call);
        casting.foreign_code(call);
    }
    for call in calls {
        casting.shell_code(call);
    }
    for (word, context) in &outline.evaluated {
        casting.evaluated(word, *context);
    }
    casting.roles
}

struct Casting<'a> {
    outline: &'a Outline,
    calls: &'a [Call<'a>],
    roles: Vec<Role>,
}

impl<'a> Casting<'a> {
    fn json(&mut self, call: &Call<'_>) {
        let mut follows_flag = false;
        for arg in &call.args {
            let joined = arg.word.lead().starts_with("--args-json=");
            if follows_flag || joined {
                self.json_text(arg.word);
                // `--args-json "$(cat <<EOF …)"`
                if let [cat] = self.calls_in(&arg.word.commands)
                    && cat.program() == "cat"
                {
                    self.inputs(cat).for_each(|body| self.json_text(body));
                }
            }
            follows_flag = arg.text == "--args-json";
        }
    }

    fn json_text(&mut self, word: &Word) {
        let mut place = JsonPlace::default();
        for unit in &word.units {
            match *unit {
                Unit::Char(c) => place = place.after(c),
                Unit::Value(index) => {
                    self.roles[index] = Role::Json(place);
                    place = place.after_value();
                }
            }
        }
    }

    fn foreign_code(&mut self, call: &Call<'_>) {
        let role = Role::Foreign(call.program().to_owned());
        for arg in foreign::code_args(call) {
            self.assign(arg.word, &role);
        }
        if foreign::runs_input(call) {
            self.inputs(call).for_each(|body| self.assign(body, &role));
        }
    }

    fn shell_code(&mut self, call: &Call<'_>) {
        for name in call.command_names() {
            self.assign_throughout(name.word, CodeContext::CommandName);
        }
        for script in call.inline_scripts() {
            self.assign_throughout(script.word, CodeContext::InlineScript);
        }
        let operands = call.operands().iter();
        match call.program() {
            "eval" | "trap" | "alias" => {
                operands.for_each(|arg| self.assign_throughout(arg.word, CodeContext::Eval));
            }
            "let" => operands.for_each(|arg| self.evaluated(arg.word, CodeContext::Arithmetic)),
            "[[" => self.numeric_comparisons(call),
            _ => self.script_input(call),
        }
    }

    /// Bash evaluates both sides of `[[ a -eq b ]]` as arithmetic.
    fn numeric_comparisons(&mut self, call: &Call<'_>) {
        for [left, operator, right] in call.operands().array_windows() {
            if matches!(&*operator.word.lead(), "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge") {
                self.evaluated(left.word, CodeContext::Arithmetic);
                self.evaluated(right.word, CodeContext::Arithmetic);
            }
        }
    }

    fn script_input(&mut self, call: &Call<'_>) {
        let writers = match call.script_source() {
            Some(ScriptSource::Stdin) => {
                self.inputs(call).for_each(|body| self.assign_throughout(body, CodeContext::ShellInput));
                &call.command.upstream
            }
            Some(ScriptSource::File(file)) if file.text.starts_with("<(") => &file.word.commands,
            _ => return,
        };
        for writer in self.calls_in(writers) {
            self.assign_printed(writer, CodeContext::ShellInput);
        }
    }

    /// Marks the values in `word`, and those that the last command substituted into it prints.
    /// Those that it only reads, as in `$(( $(date -d "${day}" +%s) + 1 ))`, stay data.
    fn evaluated(&mut self, word: &Word, context: CodeContext) {
        self.assign(word, &Role::Code(context));
        if let Some(last) = self.calls_in(&word.commands).last()
            && (last.prints_operands() || last.program() == "cat")
        {
            self.assign_printed(last, context);
        }
    }

    /// Marks the values that `call` may copy to its output.
    fn assign_printed(&mut self, call: &Call<'_>, context: CodeContext) {
        let printed = if call.prints_operands() { call.operands() } else { &[] };
        for word in printed.iter().map(|arg| arg.word).chain(self.inputs(call)) {
            self.assign(word, &Role::Code(context));
        }
    }

    /// Marks the values in `word`, and all those in the commands substituted into it.
    fn assign_throughout(&mut self, word: &Word, context: CodeContext) {
        let role = Role::Code(context);
        self.assign(word, &role);
        for call in self.calls_in(&word.commands) {
            for word in call.command.words.iter().chain(self.inputs(call)) {
                self.assign(word, &role);
            }
        }
    }

    fn assign(&mut self, word: &Word, role: &Role) {
        for index in word.values() {
            self.roles[index] = role.clone();
        }
    }

    fn calls_in(&self, range: &Range<usize>) -> &'a [Call<'a>] {
        &self.calls[range.clone()]
    }

    fn inputs<'c>(&self, call: &'c Call<'_>) -> impl Iterator<Item = &'a Word> + use<'a, 'c> {
        let inputs = &self.outline.inputs;
        call.command.inputs.iter().map(move |&index| &inputs[index])
    }
}
