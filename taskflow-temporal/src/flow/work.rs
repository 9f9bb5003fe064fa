//! The machine's requests as activities. Temporal tries each once: what is safe to repeat is for the machine to say.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use taskflow_core::tasks::{Ending, TaskStatus};
use taskflow_core::{Failure, Period};
use taskflow_lobster::machine::{Answer, Key, Need, Outcome, Request};
use taskflow_lobster::workflow::{Action, Added};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, WorkflowCancellationToken,
    WorkflowContext,
};

use super::{Entry, Flow, Remarks};
use crate::worker::Activities;

/// A step's own limits are kept by the worker and the machine.
const NO_LIMIT: Duration = Period::days(3650).0;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

const UNKNOWN_DELIVERY: &str = "its worker was lost while sending, so the message may or may not have arrived; \
                                look at each destination, since a retry sends it again";

/// Tells a worker how much of the chronicle it needs. One that has all but the `latest` entries need not ask.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cue {
    pub length: usize,
    pub latest: Vec<Arc<Entry>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    pub key: Key,
    pub task_id: Option<String>,
    pub cue: Cue,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub answer: Answer,
    pub ending: Option<Ending>,
    pub remarks: Remarks,
}

impl Done {
    /// The answer to `need` when it could not be met.
    pub fn failed(need: &Need, failure: Failure) -> Self {
        let ending = Some(Ending::with_error(TaskStatus::Failed, &failure.message));
        let answer = match need {
            Need::Evaluate(_) => Answer::Evaluated(Err(failure.message)),
            Need::Load(_) => Answer::Loaded(Err(failure.message)),
            _ => Answer::Performed(Box::new(Outcome::Failed(failure).into())),
        };
        Self { answer, ending, remarks: Remarks::default() }
    }
}

/// Has a worker meet `request`. After `stop`, it ends once the work has.
pub fn commission(
    ctx: WorkflowContext<Flow>,
    request: Request,
    order: Order,
    stop: WorkflowCancellationToken,
) -> LocalBoxFuture<'static, Done> {
    let Request { step, need, .. } = request;
    let options = ActivityOptions::with_start_to_close_timeout(NO_LIMIT)
        .heartbeat_timeout(ctx.state(|flow| flow.state.opening.lost_after.0))
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .cancellation_token(stop.clone())
        .summary(step)
        .build();
    let work = async move {
        loop {
            match ctx.execute_activity(Activities::perform, order.clone(), options.clone()).await {
                Ok(done) => return done,
                Err(_) if stop.is_cancelled() => {
                    let ending = Some(Ending::new(TaskStatus::Cancelled));
                    return Done { ending, ..Done::failed(&need, Failure::permanent("it was stopped")) };
                }
                Err(error) if let Some(done) = after(&error, &need) => return done,
                Err(_) => {}
            }
        }
    };
    work.boxed_local()
}

/// `None` if nothing can have come of the attempt.
fn after(error: &ActivityExecutionError, need: &Need) -> Option<Done> {
    let Some(timeout) = error.as_timeout() else {
        let cause = error.cause().map_or_else(|| error.to_string(), |cause| cause.failure().message.clone());
        return Some(Done::failed(
            need,
            Failure::blocked(format_args!("its worker could not see it through: {cause}")),
        ));
    };
    let Need::Perform(work) = need else { return None };
    // A worker begins only once Temporal has its first heartbeat.
    timeout.raw_last_heartbeat_details().filter(|details| !details.is_empty())?;
    let outcome = match work.step.action {
        // What it had sent was on record only on that worker.
        Action::Added(Added { key: "deliver", .. }) => Outcome::Failed(Failure::blocked(UNKNOWN_DELIVERY)),
        _ => Outcome::Interrupted,
    };
    Some(Done {
        answer: Answer::Performed(Box::new(outcome.into())),
        ending: Some(Ending::with_error(TaskStatus::Lost, "its worker was lost")),
        remarks: Remarks::warning(format_args!("the worker that ran step `{}` was lost", work.path())),
    })
}

/// For bookkeeping, which is safe to repeat: it is tried until it succeeds, even in a flow that is cancelled.
pub fn patient(lost_after: Period) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(NO_LIMIT)
        .heartbeat_timeout(lost_after.0)
        .retry_policy(RetryPolicy::builder().maximum_interval(LONGEST_BACKOFF).build())
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}
