//! A stand-in for every model, for testing a workflow.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::api::{Ending, Reply};
use super::{Conversation, Fault, ModelError};

pub type Responder = Box<dyn Fn(&Conversation) -> String + Send>;

/// Answers every question as it was last told to. Clones share that state.
#[derive(Clone, Default)]
pub struct CannedModel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    responder: Option<Responder>,
    at_a_loss: bool,
}

impl CannedModel {
    pub fn prime(&self, responder: Option<Responder>) {
        *self.state() = State { responder, at_a_loss: false };
    }

    /// Whether it has been asked a question since it was primed with nothing.
    pub fn is_at_a_loss(&self) -> bool {
        self.state().at_a_loss
    }

    /// The model for a step that names none: this one, if it has something to say.
    pub(super) fn name(&self) -> &'static str {
        if self.state().responder.is_some() { "test/canned" } else { "" }
    }

    pub(super) fn reply(&self, question: &Conversation) -> Result<Reply, ModelError> {
        let mut state = self.state();
        let text = state.responder.as_ref().map(|respond| respond(question));
        state.at_a_loss = text.is_none();
        let text = text.ok_or_else(|| Fault::Setup.because("it has no canned reply"))?;
        Ok(Reply { text, ending: Ending::Complete, tokens: None, usd: Some(0.0) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for CannedModel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("CannedModel").finish_non_exhaustive()
    }
}
