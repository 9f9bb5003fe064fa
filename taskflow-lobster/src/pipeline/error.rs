//! What can be wrong with a pipeline's text.

use taskflow_core::Failure;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PipelineError {
    #[error("a {0} quote in the pipeline is never closed")]
    UnclosedQuote(char),
    #[error("stage {0} of the pipeline is empty; write a command, such as `exec date`")]
    EmptyStage(usize),
    #[error("unknown command `{name}`; {hint}")]
    UnknownCommand { name: String, hint: String },
    #[error("`{command}` has no flag `{flag}`; {hint}")]
    UnknownFlag { command: &'static str, flag: String, hint: String },
    #[error(
        "`{0}` is a run-time value, so it cannot name a command or a flag; \
         write the name out, and choose between steps with `when:`"
    )]
    ValueAsName(String),
}

impl PipelineError {
    /// Whether the text cannot even be split into stages.
    pub fn is_syntax(&self) -> bool {
        matches!(self, Self::UnclosedQuote(_) | Self::EmptyStage(_))
    }
}

impl From<PipelineError> for Failure {
    fn from(error: PipelineError) -> Self {
        Self::permanent(error)
    }
}
