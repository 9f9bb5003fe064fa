//! A pipeline as written, checked before anything runs.

use taskflow_core::Failure;

use super::catalog::Effect;
use super::stage::Stage;
use super::{PipelineError, syntax};
use crate::expr::{Origin, Piece, Scope, Template};

/// A step's `pipeline:`, or a pipeline from the command line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PipelineTemplate {
    text: Template,
    repeatable: bool,
    /// Whether it is the whole run, and not a step of a workflow.
    pub(super) alone: bool,
}

impl PipelineTemplate {
    /// Reads a step's pipeline. A stage whose name or flags depend on a reference is checked when it runs.
    pub fn parse(source: &str) -> Result<Self, PipelineError> {
        let text = Template::new(source);
        let stages = known_stages(with_placeholders(&text))?;
        let only_reads = |stage: &Stage| !matches!(stage.command.effect, Effect::Changes(_));
        let repeatable = stages.iter().all(|stage| stage.as_ref().is_some_and(only_reads));
        Ok(Self { text, repeatable, alone: false })
    }

    /// Reads a pipeline that is the whole run. It may pause for approval, and always gives a list.
    pub fn command_line(source: &str) -> Result<Self, PipelineError> {
        Ok(Self { alone: true, ..Self::parse(source)? })
    }

    /// Whether a gate of it says `--emit`, and so is never asked on a terminal.
    pub fn emits_requests(&self) -> bool {
        let stages = known_stages(with_placeholders(&self.text)).unwrap_or_default();
        let is_gate = |stage: &&Stage| matches!(stage.command.name, "approve" | "ask");
        stages.iter().flatten().filter(is_gate).any(|stage| stage.is_on("emit"))
    }

    /// The commands of the stages that are known before it runs.
    pub fn commands(&self) -> Vec<&'static str> {
        let stages = known_stages(with_placeholders(&self.text)).unwrap_or_default();
        stages.iter().flatten().map(|stage| stage.command.name).collect()
    }

    pub(super) fn stages(&self, scope: &Scope) -> Result<Vec<Stage>, Failure> {
        let stages = syntax::split(self.text.pieces(scope)?)?;
        Ok(stages.into_iter().map(Stage::new).collect::<Result<_, _>>()?)
    }

    pub fn source(&self) -> &str {
        self.text.source()
    }

    pub fn template(&self) -> &Template {
        &self.text
    }

    /// Whether its stages, with the values in `scope`, reach no program, service or stored state.
    pub fn only_transforms(&self, scope: &Scope) -> bool {
        let transforms = |stage: &Stage| stage.command.effect == Effect::None && !stage.has("llm");
        self.stages(scope).is_ok_and(|stages| stages.iter().all(transforms))
    }

    /// Whether its stages only read, so that it can run again when its outcome is unknown.
    pub fn is_repeatable(&self) -> bool {
        self.repeatable
    }
}

/// Each stage, unless it takes a reference to tell what it is.
fn known_stages(pieces: Vec<Piece>) -> Result<Vec<Option<Stage>>, PipelineError> {
    let stages = syntax::split(pieces)?.into_iter().map(|words| match Stage::new(words) {
        Err(PipelineError::ValueAsName(_)) => Ok(None),
        stage => stage.map(Some),
    });
    stages.collect()
}

/// The text, with each reference standing in for its value.
fn with_placeholders(text: &Template) -> Vec<Piece> {
    let source = text.source();
    let mut pieces = Vec::new();
    let mut done = 0;
    for (reference, place) in text.references() {
        pieces.push(Piece::Code(source[done..place.start].into()));
        done = place.end;
        pieces.push(Piece::Data { text: source[place].into(), origin: Origin::Step, reference });
    }
    pieces.push(Piece::Code(source[done..].into()));
    pieces
}
