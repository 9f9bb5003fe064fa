//! `tasks retry` and `tasks dismiss`: a person's word on a delivery in trouble.

use taskflow_core::flows::{self, FlowError, FlowStatus};
use taskflow_core::id::short;
use taskflow_core::{Tx, tasks};
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_delivery::{Purpose, Status};
use taskflow_lobster::machine::Release;

use crate::backend::{Caller, Onward};
use crate::{Backend, Error, journal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// With `force`, also what may have arrived, or is no longer news.
    Retry {
        force: bool,
    },
    Dismiss,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remedied {
    /// The flow or task that the deliveries are filed under.
    pub work_id: String,
    /// The flow that was blocked on them, and now goes on.
    pub onward: Option<Onward>,
}

/// `id` names a task or a flow.
pub async fn remedy(
    backend: &dyn Backend,
    id: &str,
    remedy: Remedy,
    caller: Caller,
) -> Result<Remedied, Error> {
    let (work_id, blocked) = backend.amend_deliveries(id, remedy).await?;
    let onward = if blocked { Some(backend.retry(&work_id, Release::Retry, caller).await?) } else { None };
    backend.engine().flush_outbox().await;
    Ok(Remedied { work_id, onward })
}

impl Remedy {
    /// Returns the work, and whether it is a flow that is blocked on these deliveries.
    pub fn apply(self, tx: &Tx, id: &str) -> Result<(String, bool), Error> {
        let (work_id, open) = open_deliveries(tx, id)?;
        let is_blocked = flows::find(tx, &work_id)?.is_some_and(|flow| flow.status == FlowStatus::Blocked)
            && journal::facts(tx, &work_id)?.is_some();
        // A blocked flow's own delivery is pending only if an earlier command died before releasing it.
        let (held, mut others): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|receipt| is_blocked && !receipt.queued);
        others.retain(|receipt| receipt.status.is_trouble());
        let all = [held.as_slice(), &others].concat();
        match self {
            _ if all.is_empty() => {
                let hint = "`taskflow flow retry` is for work that failed or is blocked for another reason";
                return Err(Error::refused(format_args!(
                    "no delivery of {} is in trouble; {hint}",
                    short(&work_id)
                )));
            }
            Remedy::Retry { force: false } if outbox::needs_force(&all) => {
                let troubles = outbox::troubles(&all);
                return Err(Error::refused(format_args!(
                    "{troubles}; add --force to send it anyway, or use `tasks dismiss`"
                )));
            }
            Remedy::Retry { force } => {
                outbox::retry(tx, &held, force)?;
                outbox::requeue(tx, &others, force)?;
            }
            Remedy::Dismiss => outbox::dismiss(tx, &all)?,
        }
        Ok((work_id, !held.is_empty()))
    }
}

/// What has not arrived, of the first work that `id` may stand for that has any.
fn open_deliveries(tx: &Tx, id: &str) -> Result<(String, Vec<Receipt>), Error> {
    let (named, related) = match tasks::lookup(tx, id) {
        Ok(task) => (task.task_id, Vec::from_iter(task.parent_flow_id)),
        Err(FlowError::Store(error)) => return Err(error.into()),
        Err(_) => {
            let flow_id = flows::lookup(tx, id)?.flow_id;
            let task_ids = tasks::of_flow(tx, &flow_id)?.into_iter().map(|task| task.task_id).collect();
            (flow_id, task_ids)
        }
    };
    for work_id in std::iter::once(named.clone()).chain(related) {
        let mut receipts = outbox::of_work(tx, &work_id)?;
        receipts.retain(|receipt| receipt.status >= Status::Pending && receipt.purpose != Purpose::Alert);
        if !receipts.is_empty() {
            return Ok((work_id, receipts));
        }
    }
    Ok((named, Vec::new()))
}
