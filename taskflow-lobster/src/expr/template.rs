//! Text with references in it.

use std::ops::Range;

use super::{Arg, Datum, EvalError, Origin, Reference, Scope, StepRef};

/// Text in which `${arg}` and `$step.path` are replaced. Names that mean nothing stay, for the shell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Template(String);

/// A stretch of a filled-in template.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    /// What the author wrote, arg defaults included.
    Code(String),
    /// A run-time value, which must never be expanded or run.
    Data { text: String, origin: Origin, reference: Reference },
}

impl Piece {
    pub fn text(&self) -> &str {
        match self {
            Self::Code(text) | Self::Data { text, .. } => text,
        }
    }

    pub fn origin(&self) -> Origin {
        match self {
            Self::Code(_) => Origin::Author,
            Self::Data { origin, .. } => *origin,
        }
    }
}

impl Template {
    pub fn new(source: impl Into<String>) -> Self {
        Self(source.into())
    }

    pub fn source(&self) -> &str {
        &self.0
    }

    /// Everything that looks like a reference, with its place in the source.
    pub fn references(&self) -> impl Iterator<Item = (Reference, Range<usize>)> {
        Reference::find_all(&self.0)
    }

    pub fn render(&self, scope: &Scope) -> Result<String, EvalError> {
        Ok(self.pieces(scope)?.iter().map(Piece::text).collect())
    }

    /// The filled-in text, with the author's own kept apart from run-time values.
    ///
    /// Args go in first, as in Lobster, so a default may itself refer to a step.
    pub fn pieces(&self, scope: &Scope) -> Result<Vec<Piece>, EvalError> {
        let mut pieces = Vec::new();
        let mut code = String::new();
        let mut done = 0;
        for (reference, place) in self.references() {
            let Reference::Arg(name) = &reference else { continue };
            let Some(arg) = scope.args().get(name) else { continue };
            code.push_str(&self.0[done..place.start]);
            done = place.end;
            if arg.origin == Origin::Author || continues_path(&code, arg, scope) {
                code.push_str(&arg.text());
            } else {
                fill_steps(&std::mem::take(&mut code), scope, &mut pieces)?;
                pieces.push(Piece::Data { text: arg.text(), origin: arg.origin, reference });
            }
        }
        code.push_str(&self.0[done..]);
        fill_steps(&code, scope, &mut pieces)?;
        Ok(pieces)
    }
}

/// Whether `arg` is the next key of a step reference, as in `$rates.json.${currency}`.
fn continues_path(code: &str, arg: &Arg, scope: &Scope) -> bool {
    let open = code.strip_suffix('.').and_then(|code| Reference::lone(&code[code.rfind('$')?..]));
    matches!(open, Some(Reference::Step(open)) if scope.result(&open.step).is_some())
        && !code.ends_with(" .")
        && StepRef::is_key(&arg.text())
}

fn fill_steps(code: &str, scope: &Scope, pieces: &mut Vec<Piece>) -> Result<(), EvalError> {
    let mut done = 0;
    for (reference, place) in Reference::find_all(code) {
        let Reference::Step(step) = &reference else { continue };
        if scope.result(&step.step).is_none() {
            continue;
        }
        let text = match scope.lookup(step)? {
            Datum::Absent if step.path == ["approved"] || step.path == ["skipped"] => "false".into(),
            datum => scope.read(&datum.text(scope)?)?.into_owned(),
        };
        pieces.push(Piece::Code(code[done..place.start].into()));
        pieces.push(Piece::Data { text, origin: Origin::Step, reference });
        done = place.end;
    }
    pieces.push(Piece::Code(code[done..].into()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::expr::Output;

    fn render(source: &str) -> String {
        let arg = |name: &str, value, origin| (name.to_owned(), Arg { value, origin });
        let mut scope = Scope::new(
            [
                arg("written", json!("$src.json.n"), Origin::Author),
                arg("passed", json!("$src.json.n ${written}"), Origin::Argument),
                arg("key", json!("list"), Origin::Argument),
            ]
            .into(),
        );
        scope.record("src", Output::Json(r#"{"n": 1.0, "list": ["${key}", null]}"#.into()).into());
        Template::new(source).render(&scope).unwrap()
    }

    #[test]
    fn only_the_authors_text_is_expanded() {
        assert_eq!(render("${written}|${passed}|$src.json.list.0"), "1|$src.json.n ${written}|${key}");
    }

    #[test]
    fn an_arg_can_choose_a_key() {
        assert_eq!(render("$src.json.${key}"), r#"["${key}",null]"#);
    }

    #[test]
    fn unknown_names_stay_and_absent_values_vanish() {
        assert_eq!(render("${HOME} $base.txt [$src.json.no] $src.skipped"), "${HOME} $base.txt [] false");
    }
}
