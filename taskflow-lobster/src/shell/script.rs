//! A script with its values set apart, and what is known about each of them.

use super::call::Call;
use super::role::{self, Role};
use super::syntax::{self, Outline, Quoting, Unit};
use crate::expr::{Origin, Piece, Reference};

pub(super) struct Value<'a> {
    pub text: &'a str,
    pub origin: Origin,
    pub reference: &'a Reference,
}

pub(super) struct Script<'a> {
    /// The text, rewritten so that a variable can stand for each value.
    pub units: Vec<Unit>,
    pub values: Vec<Value<'a>>,
    pub outline: Outline,
}

impl<'a> Script<'a> {
    pub fn read(pieces: &'a [Piece]) -> Self {
        let mut units = Vec::new();
        let mut values = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Code(text) => units.extend(text.chars().map(Unit::Char)),
                Piece::Data { text, origin, reference } => {
                    units.push(Unit::Value(values.len()));
                    values.push(Value { text, origin: *origin, reference });
                }
            }
        }
        let (outline, units) = syntax::scan(&units, values.len());
        for (value, quoting) in values.iter_mut().zip(&outline.quoting) {
            if *quoting == Quoting::Bare {
                value.text = value.text.trim_end_matches('\n');
            }
        }
        Self { units, values, outline }
    }

    pub fn calls(&self) -> Vec<Call<'_>> {
        let texts: Vec<_> = self.values.iter().map(|value| value.text).collect();
        self.outline.commands.iter().map(|command| Call::new(command, &texts)).collect()
    }

    pub fn roles(&self) -> Vec<Role> {
        role::roles(&self.outline, &self.calls())
    }
}
