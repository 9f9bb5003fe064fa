//! The moments in a flow's life at which the other layers have something to record.
//!
//! Each runs inside the driver's transaction, so a flow's outcome, its slot, its session's memory and its
//! outbox commit together or not at all.

use taskflow_core::Tx;
use taskflow_core::flows::Flow;
use taskflow_lobster::machine::{Conclusion, Progress};

use crate::gates::Gate;
use crate::{Engine, Error, Facts};

pub(crate) struct Lifecycle<'a> {
    pub tx: &'a Tx<'a>,
    pub engine: &'a Engine,
    pub facts: &'a Facts,
}

#[expect(unused_variables, clippy::unnecessary_wraps, clippy::unused_self)]
impl Lifecycle<'_> {
    pub fn gate_opened(&self, gate: &Gate) -> Result<(), Error> {
        let _ = (self.tx, self.engine, self.facts);
        Ok(())
    }

    /// The flow has become `running`, `waiting` or `blocked`, from another status.
    pub fn status_changed(&self, flow: &Flow) -> Result<(), Error> {
        Ok(())
    }

    /// `conclusion` is `None` for a flow that was cancelled.
    pub fn ended(
        &self,
        flow: &Flow,
        conclusion: Option<&Conclusion>,
        progress: &Progress,
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// Acts on what was recorded, after a commit in which a gate opened or the flow halted or ended.
#[expect(unused_variables, clippy::unused_async)]
pub(crate) async fn follow_up(engine: &Engine, facts: &Facts) {}
