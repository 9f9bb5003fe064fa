//! `POST /api/flows`: the managed-flow actions of OpenClaw's webhooks plugin.

mod action;
mod reply;

use axum::Json;
use axum::http::StatusCode;
use taskflow_core::Tx;
use taskflow_core::flows::{self, Change, FlowError, FlowFilter, FlowStatus, Window};
use taskflow_core::tasks::{self, TaskSummary};
use taskflow_runtime::Error;
use taskflow_runtime::managed::{Managed, Order};

use self::action::{Action, Tagged};
use self::reply::{ActionReply, Effect, Report};
use super::table::Call;
use crate::problem::Problem;

pub async fn act(call: Call, Tagged(action): Tagged) -> Result<(StatusCode, Json<ActionReply>), Problem> {
    Ok(report(&call, action).await?.reply(&call.holder.name))
}

async fn report(call: &Call, action: Action) -> Result<Report, Problem> {
    let owner_key = format!("api:{}", call.holder.name);
    let own_flows = FlowFilter { owner_key: Some(owner_key.clone()), ..FlowFilter::default() };
    let order = match action {
        Action::CreateFlow(creation) => creation.order(owner_key)?,
        Action::SetWaiting(update) => update.parking(),
        Action::ResumeFlow(update) => update.resuming(),
        Action::FinishFlow(update) => update.order(Change::finish()),
        Action::FailFlow(update) => update.order(Change::fail()),
        Action::RequestCancel(update) => update.order(Change::request_cancel()),
        Action::RunTask(child) => child.order()?,
        Action::UpdateTask { task_id, progress_summary: summary } => {
            Order::ReportProgress { task_id, summary }
        }
        Action::FinishTask(outcome) => outcome.order()?,
        Action::CancelFlow { flow_id } => return cancel(call, flow_id).await,
        Action::GetFlow { flow_id } => {
            return Ok(Report::found(call.read(move |tx| flows::find(tx, &flow_id)).await?));
        }
        Action::ResolveFlow { token } => {
            let resolve = move |tx: &Tx| match flows::lookup(tx, &token) {
                Err(FlowError::NotFound(_)) => Ok(None),
                found => found.map(Some),
            };
            return Ok(Report::found(call.read(resolve).await?));
        }
        Action::FindLatestFlow {} => {
            let newest = Window { limit: 1, offset: 0 };
            return Ok(Report::found(
                call.read(move |tx| flows::list(tx, &own_flows, newest)).await?.items.pop(),
            ));
        }
        Action::ListFlows(paging) => {
            let window = paging.window()?;
            return Ok(Report::listed(call.read(move |tx| flows::list(tx, &own_flows, window)).await?));
        }
        Action::GetTaskSummary { flow_id } => {
            let count = move |tx: &Tx| {
                flows::find(tx, &flow_id)?.map(|_| TaskSummary::of_flow(tx, &flow_id)).transpose()
            };
            return Ok(Report::counted(call.read(count).await?));
        }
    };
    write(call, order).await
}

async fn write(call: &Call, order: Order) -> Result<Report, Problem> {
    let effect = match order {
        Order::Create(_) | Order::RunTask { .. } => Effect::Created,
        _ => Effect::Applied,
    };
    match call.backend.manage(order).await {
        Ok(Managed { flow, task }) => Ok(Report::done(effect, flow, task)),
        Err(Error::Flow(error)) => Report::refused(effect, error),
        Err(error) => Err(error.into()),
    }
}

async fn cancel(call: &Call, flow_id: String) -> Result<Report, Problem> {
    let report = match call.backend.cancel(&flow_id).await {
        Ok(flow) if flow.status == FlowStatus::Cancelled => Report::done(Effect::Cancelled, flow, None),
        Ok(flow) => Report::cancel_pending(flow),
        Err(Error::Flow(error)) => Report::refused(Effect::Cancelled, error)?,
        Err(error) => return Err(error.into()),
    };
    Ok(report.with_tasks(call.read(move |tx| tasks::of_flow(tx, &flow_id)).await?))
}
