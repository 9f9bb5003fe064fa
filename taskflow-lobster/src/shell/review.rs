//! What can be said about a command before any value is known.

use std::ops::Range;

use super::role::Role;
use super::script::Script;
use super::{CodeContext, ShellCommand};
use crate::expr::{Origin, Piece, Reference};

/// A reference that stands in code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hazard {
    pub reference: Reference,
    pub origin: Origin,
    /// Where the reference is in the command's source.
    pub place: Range<usize>,
    pub kind: HazardKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HazardKind {
    /// The step will fail unless the value is a number or, for an arg, a plain word.
    Shell(CodeContext),
    /// The interpreter with this name may run the value, and nothing prevents that.
    Foreign(String),
}

impl Hazard {
    pub fn message(&self) -> String {
        let Self { reference, origin, kind, .. } = self;
        let allowed = if *origin == Origin::Step { "a number" } else { "a plain word" };
        match kind {
            HazardKind::Shell(context) => {
                format!("{context}, `{reference}` is refused unless it is {allowed}")
            }
            HazardKind::Foreign(program) => {
                format!("`{program}` would run `{reference}` as part of its code")
            }
        }
    }

    pub fn fix(&self) -> String {
        let reference = &self.reference;
        match &self.kind {
            HazardKind::Shell(context) => context.fix(reference),
            HazardKind::Foreign(_) => format!(
                "Pass it as an argument of its own, on stdin, or with `env: {{VALUE: \"{reference}\"}}`"
            ),
        }
    }
}

impl ShellCommand {
    /// The references that stand in code. `origin_of` says who could supply the value of a
    /// reference, or `None` if the name is left to the shell.
    pub fn hazards(&self, origin_of: impl Fn(&Reference) -> Option<Origin>) -> Vec<Hazard> {
        let mut pieces = Vec::new();
        let mut places = Vec::new();
        let mut done = 0;
        for (reference, place) in self.template().references() {
            let Some(origin) = origin_of(&reference) else { continue };
            pieces.push(Piece::Code(self.source()[done..place.start].to_owned()));
            pieces.push(Piece::Data { text: reference.to_string(), origin, reference });
            done = place.end;
            places.push(place);
        }
        pieces.push(Piece::Code(self.source()[done..].to_owned()));

        let script = Script::read(&pieces);
        let uses = script.values.iter().zip(script.roles()).zip(places);
        uses.filter_map(|((value, role), place)| {
            let kind = match role {
                Role::Code(context) => HazardKind::Shell(context),
                Role::Foreign(program) => HazardKind::Foreign(program),
                Role::Data | Role::Json(_) => return None,
            };
            Some(Hazard { reference: value.reference.clone(), origin: value.origin, place, kind })
        })
        .collect()
    }

    /// The words of each simple command, without quotes or leading assignments. An expansion
    /// leaves at least its `$`.
    pub fn commands(&self) -> Vec<Vec<String>> {
        let pieces = [Piece::Code(self.source().to_owned())];
        let script = Script::read(&pieces);
        let words = script.calls().into_iter().map(|call| {
            call.args.into_iter().skip_while(super::call::Arg::is_assignment).map(|arg| arg.text).collect()
        });
        words.filter(|words: &Vec<String>| !words.is_empty()).collect()
    }
}
