//! The moments in a flow's life at which the other layers have something to record.
//!
//! Each runs inside the driver's transaction, so a flow's outcome, its slot, its session's memory and its
//! outbox commit together or not at all.

use taskflow_core::Tx;
use taskflow_core::flows::Flow;
use taskflow_lobster::machine::{Conclusion, Progress};

use crate::backend::Observer;
use crate::gates::Gate;
use crate::jobs::slot;
use crate::{Engine, Error, Facts, memory, messaging};

pub(crate) struct Lifecycle<'a> {
    pub tx: &'a Tx<'a>,
    pub engine: &'a Engine,
    pub facts: &'a Facts,
}

impl Lifecycle<'_> {
    pub fn gate_opened(&self, gate: &Gate) -> Result<(), Error> {
        messaging::request_approval(self.tx, self.engine, self.facts, gate)
    }

    /// The flow has become `running`, `waiting` or `blocked`, or now waits for something else.
    pub fn status_changed(&self, flow: &Flow) -> Result<(), Error> {
        slot::status_changed(self.tx, self.engine, self.facts, flow)?;
        messaging::flow_changed(self.tx, self.engine, self.facts, flow)
    }

    /// `conclusion` is `None` for a flow that was cancelled.
    pub fn ended(
        &self,
        flow: &Flow,
        conclusion: Option<&Conclusion>,
        progress: &Progress,
    ) -> Result<(), Error> {
        let recap = memory::recap(self.tx, self.engine, self.facts, conclusion, progress)?;
        memory::remember(self.tx, self.facts, recap.as_deref())?;
        slot::ended(self.tx, self.engine, self.facts, conclusion, recap.as_deref())?;
        messaging::flow_ended(self.tx, self.engine, self.facts, flow, conclusion, progress)
    }
}

/// Acts on what was recorded, after a commit in which a gate opened or the flow halted or ended.
pub(crate) async fn follow_up(engine: &Engine, observer: &dyn Observer) {
    engine.flush_outbox_for(observer).await;
}
