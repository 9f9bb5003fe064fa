//! Reading and steering any flow, and reading tasks.

use axum::Json;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::Tx;
use taskflow_core::flows::{self, Flow, FlowFilter, FlowStatus};
use taskflow_core::tasks::{self, Runtime, Task, TaskFilter, TaskStatus};
use taskflow_lobster::machine::Release;
use taskflow_runtime::backend::{Caller, Onward};
use taskflow_runtime::logs;
use taskflow_runtime::story::{FlowRecord, Story};

use super::Paging;
use super::table::{Call, Nothing};
use crate::problem::Problem;
use crate::{Service, discreet};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FlowQuery {
    status: Option<FlowStatus>,
    /// Such as `workflow:market-brief`.
    owner_key: Option<String>,
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Flows {
    /// Newest first.
    flows: Vec<Flow>,
    /// Where the next page starts, if there is one.
    next_offset: Option<u32>,
}

/// What `taskflow flow show --json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(with = "FlowRecord")]
pub struct FlowStory(Story);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskQuery {
    status: Option<TaskStatus>,
    runtime: Option<Runtime>,
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tasks {
    /// Newest first.
    tasks: Vec<Task>,
    next_offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct LoggedTask {
    #[serde(flatten)]
    task: Task,
    log: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Pass over the step that failed or is blocked.
    #[serde(default)]
    skip: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    event: String,
    /// The output of the `wait` step.
    #[serde(default)]
    data: Value,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GoingOn {
    /// A failed flow goes on as a new one.
    flow_id: String,
}

impl Service {
    pub(crate) async fn flows(&self, query: FlowQuery) -> Result<Flows, Problem> {
        let window = Paging { limit: query.limit, offset: query.offset }.window()?;
        let filter = FlowFilter { status: query.status, owner_key: query.owner_key };
        let page = self.read(move |tx| flows::list(tx, &filter, window)).await?;
        Ok(Flows {
            flows: page.items.into_iter().map(discreet::flow).collect(),
            next_offset: page.next_offset,
        })
    }

    pub(crate) async fn story(&self, wanted: &str) -> Result<Story, Problem> {
        let (wanted, home) = (wanted.to_owned(), self.engine().home.clone());
        let read = move |tx: &Tx| {
            Ok::<_, Problem>(Story::read(tx, &home, discreet::flow(flows::lookup(tx, &wanted)?))?)
        };
        let mut story = self.read(read).await?;
        story.record.tasks = story.record.tasks.into_iter().map(discreet::task).collect();
        Ok(story)
    }

    pub(crate) async fn cancel(&self, wanted: &str) -> Result<Flow, Problem> {
        Ok(discreet::flow(self.backend.cancel(&self.flow(wanted).await?.flow_id).await?))
    }

    pub(crate) async fn retry(&self, wanted: &str, skip: bool) -> Result<Onward, Problem> {
        let release = if skip { Release::Skip } else { Release::Retry };
        Ok(self.backend.retry(&self.flow(wanted).await?.flow_id, release, Caller::Leaves).await?)
    }

    pub(crate) async fn logged_task(&self, wanted: &str) -> Result<(Task, String), Problem> {
        let (wanted, home) = (wanted.to_owned(), self.engine().home.clone());
        let read = move |tx: &Tx| {
            let task = tasks::lookup(tx, &wanted)?;
            let log = logs::read(tx, &home, &task)?;
            Ok::<_, Problem>((discreet::task(task), log))
        };
        self.read(read).await
    }
}

pub async fn list(call: Call, query: FlowQuery) -> Result<Json<Flows>, Problem> {
    call.flows(query).await.map(Json)
}

pub async fn show(call: Call, _: Nothing) -> Result<Json<FlowStory>, Problem> {
    Ok(Json(FlowStory(call.story(&call.subject).await?)))
}

pub async fn cancel(call: Call, _: Nothing) -> Result<(StatusCode, Json<Flow>), Problem> {
    let flow = call.cancel(&call.subject).await?;
    Ok((if flow.status.is_final() { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(flow)))
}

pub async fn retry(call: Call, Retry { skip }: Retry) -> Result<(StatusCode, Json<GoingOn>), Problem> {
    call.rates.starts.spend(&call.holder.name)?;
    Ok(going_on(call.retry(&call.subject, skip).await?))
}

pub async fn signal(call: Call, signal: Signal) -> Result<(StatusCode, Json<GoingOn>), Problem> {
    let flow = call.flow(&call.subject).await?;
    Ok(going_on(call.backend.signal(&flow.flow_id, &signal.event, signal.data, Caller::Leaves).await?))
}

fn going_on(onward: Onward) -> (StatusCode, Json<GoingOn>) {
    (StatusCode::ACCEPTED, Json(GoingOn { flow_id: onward.flow_id }))
}

pub async fn list_tasks(call: Call, query: TaskQuery) -> Result<Json<Tasks>, Problem> {
    let window = Paging { limit: query.limit, offset: query.offset }.window()?;
    let filter = TaskFilter { status: query.status, runtime: query.runtime, ..TaskFilter::default() };
    let page = call.read(move |tx| tasks::list(tx, &filter, window)).await?;
    Ok(Json(Tasks {
        tasks: page.items.into_iter().map(discreet::task).collect(),
        next_offset: page.next_offset,
    }))
}

pub async fn show_task(call: Call, _: Nothing) -> Result<Json<LoggedTask>, Problem> {
    let (task, log) = call.logged_task(&call.subject).await?;
    Ok(Json(LoggedTask { task, log }))
}
