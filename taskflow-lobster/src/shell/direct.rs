//! Commands that run the same without a shell, and so start sooner.

use super::call::Call;
use super::syntax::Outline;

/// The builtins and keywords of dash and bash. A program of the same name may behave differently.
const BUILTINS: &str = ". : [ ]] alias bg bind break builtin caller cd chdir command compgen complete compopt \
    continue coproc declare dirs disown echo enable eval exec exit export false fc fg getopts hash help history \
    in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return set shift shopt \
    source suspend test time times trap true type typeset ulimit umask unalias unset wait";

/// The program and arguments of a script that is one command made of only words and quotes.
pub(super) fn argv(outline: &Outline, values: &[&str]) -> Option<Vec<String>> {
    let [command] = outline.commands.as_slice() else { return None };
    if outline.needs_shell {
        return None;
    }
    let args = Call::new(command, values).args;
    is_external(&args.first()?.text).then(|| args.into_iter().map(|arg| arg.text).collect())
}

/// Whether the shell would look for a program of this name.
pub(super) fn is_external(program: &str) -> bool {
    !program.contains(['=', '%']) && !BUILTINS.split(' ').any(|name| name == program)
}
