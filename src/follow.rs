//! Seeing a flow on in the foreground: its progress, its gates, Ctrl-C and the result.

use std::cell::Cell;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use taskflow_runtime::backend::{Caller, Halt, Onward};
use taskflow_runtime::gates::{Gate, GateError, GateRef, Intent, Verdict};
use taskflow_runtime::{Backend, Error, launch};

use crate::terminal::progress::Progress;
use crate::terminal::signals::Signals;
use crate::terminal::{self, Mode, outcome, prompt};

pub struct Follower<'a> {
    pub backend: &'a Arc<dyn Backend>,
    pub mode: Mode,
    /// Approve gates as whoever started the run.
    pub yes: bool,
    /// A bare pipeline has no steps to show, and prints even an empty result.
    pub pipeline: bool,
    /// Ask gates on the terminal.
    pub prompts: bool,
}

impl<'a> Follower<'a> {
    pub fn new(backend: &'a Arc<dyn Backend>, mode: Mode) -> Self {
        Self {
            backend,
            mode,
            yes: false,
            pipeline: false,
            prompts: mode == Mode::Human && prompt::is_possible(),
        }
    }

    /// Returns when the flow ends, or needs an event or a person who is not here.
    pub async fn follow(&self, onward: Onward) -> Result<ExitCode> {
        let flow_id = onward.flow_id.clone();
        let progress = Arc::new(Progress::new(self.mode, !self.pipeline));
        let mut signals = Signals::listen()?;
        let refused = Cell::new(false);
        let mut seen_on = std::pin::pin!(self.through_gates(onward, &progress, &refused));
        let halt = tokio::select! {
            halt = &mut seen_on => halt?,
            signal = signals.next() => {
                // The flow's own driver does the stopping, so it must be kept going meanwhile.
                let driven = async { (seen_on.await, std::future::pending::<()>().await) };
                tokio::select! {
                    cancelled = self.backend.cancel(&flow_id) => drop(cancelled),
                    _ = driven => {}
                }
                progress.finish();
                outcome::interrupted(self.mode, &flow_id);
                return Ok(signal.exit_code());
            }
        };
        let home = &self.backend.engine().home;
        let code = outcome::Outcome {
            home,
            flow_id: &flow_id,
            halt,
            printed: progress.finish(),
            pipeline: self.pipeline,
        }
        .print(self.mode)?;
        // As in Lobster, so that `taskflow run … && next` stops at a no.
        Ok(if refused.get() { ExitCode::FAILURE } else { code })
    }

    async fn through_gates(
        &self,
        mut onward: Onward,
        progress: &Arc<Progress>,
        refused: &Cell<bool>,
    ) -> Result<Halt> {
        while onward.follow {
            let halt = self.backend.follow(&onward.flow_id, progress.clone()).await?;
            let Halt::Asking(gate) = &halt else { return Ok(halt) };
            progress.pause();
            match self.settle(gate, refused).await? {
                Some(next) => onward = next,
                None => return Ok(halt),
            }
        }
        Ok(Halt::Elsewhere)
    }

    /// Has the gate answered here and now, if that can be done, and notes whether it was `refused`.
    async fn settle(&self, gate: &Gate, refused: &Cell<bool>) -> Result<Option<Onward>> {
        let engine = self.backend.engine();
        let decide = async |intent, comment: Option<&str>| {
            let verdict = Verdict {
                comment: comment.map(Into::into),
                ..verdict(self.backend, GateRef::Id(gate.approval_id.clone()), intent)
            };
            self.backend.decide(verdict, Caller::Stays).await.map(|(_, onward)| Some(onward))
        };
        if self.yes && gate.kind() == "approval" {
            if !gate.request.approvers.is_constrained() {
                return Ok(decide(Intent::Approve, Some("approved in advance with --yes")).await?);
            }
            terminal::note("--yes cannot pass this gate, which says who must approve");
            return Ok(None);
        }
        if !self.prompts {
            return Ok(None);
        }
        prompt::show(&**self.backend, gate).await?;
        while let Some(intent) = prompt::ask(engine, gate).await {
            refused.set(matches!(intent, Intent::Reject));
            match decide(intent, None).await {
                Err(Error::Gate(error @ GateError::BadAnswer(_))) => terminal::note(error),
                Err(Error::Gate(error @ GateError::Approver(_))) => {
                    terminal::note(error);
                    break;
                }
                decided => return Ok(decided?),
            }
        }
        Ok(None)
    }
}

/// A verdict by whoever the environment says is here.
pub fn verdict(backend: &Arc<dyn Backend>, gate: GateRef, intent: Intent) -> Verdict {
    let env = &backend.engine().env;
    let approver = env.get("LOBSTER_APPROVAL_APPROVED_BY").filter(|name| !name.trim().is_empty());
    Verdict { gate, intent, approver, account: launch::user(env), comment: None }
}
