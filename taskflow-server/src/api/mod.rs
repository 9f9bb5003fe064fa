//! The HTTP API.

pub(crate) mod flows;
pub(crate) mod gates;
mod jobs;
mod managed;
mod metrics;
mod openapi;
mod table;
mod tools;
mod workflows;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use taskflow_core::flows::Window;
use taskflow_runtime::access::Scope::{All, Approve, View};

use self::table::Table;
use crate::http::App;
use crate::problem::Problem;

const LONGEST_PAGE: u32 = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Paging {
    limit: Option<u32>,
    offset: Option<u32>,
}

fn table() -> Table {
    let mut api = Table::default();
    api.add("GET /api/workflows", View, "List served workflows", workflows::list);
    api.add("POST /api/workflows/{name}/runs", All, "Start a served workflow", workflows::start);

    api.add("GET /api/flows", View, "List flows", flows::list);
    api.add("POST /api/flows", All, "Act on a managed flow", managed::act);
    api.add("GET /api/flows/{id}", View, "Show a flow", flows::show);
    api.add("POST /api/flows/{id}/cancel", All, "Cancel a flow", flows::cancel);
    api.add("POST /api/flows/{id}/retry", All, "Retry a flow", flows::retry);
    api.add("POST /api/flows/{id}/signal", All, "Signal an event", flows::signal);
    api.add("GET /api/tasks", View, "List tasks", flows::list_tasks);
    api.add("GET /api/tasks/{id}", View, "Show a task", flows::show_task);

    api.add("GET /api/approvals", View, "List open gates", gates::list);
    api.add("GET /api/approvals/{id}", View, "Show a gate", gates::show);
    api.add("POST /api/approvals/{id}/approve", Approve, "Approve a gate", gates::approve);
    api.add("POST /api/approvals/{id}/reject", Approve, "Reject a gate", gates::reject);
    api.add("POST /api/approvals/{id}/answer", Approve, "Answer an input gate", gates::answer);

    api.add("GET /api/jobs", View, "List jobs", jobs::list);
    api.add("GET /api/jobs/{id}", View, "Show a job", jobs::show);
    api.add("GET /api/jobs/{id}/runs", View, "List the runs of a job", jobs::runs);
    api.add("POST /api/jobs/{id}/run", All, "Run a job now", jobs::run);
    api.add("POST /api/jobs/{id}/pause", All, "Pause a job", jobs::pause);
    api.add("POST /api/jobs/{id}/resume", All, "Resume a job", jobs::resume);

    api.add("POST /tools/invoke", All, "Invoke a gateway tool", tools::invoke);
    api
}

pub(crate) fn routes() -> Router<Arc<App>> {
    let unknown = async || Problem::not_found("there is no such route; /openapi.json lists them");
    table()
        .router
        .route("/api/{*unknown}", axum::routing::any(unknown))
        .route("/openapi.json", get(async || Json(openapi::document(&table().operations))))
        .route("/healthz", get(async || Json(json!({"ok": true}))))
        .route("/metrics", get(metrics::scrape))
}

impl Paging {
    fn window(&self) -> Result<Window, Problem> {
        match self.limit.unwrap_or(Window::default().limit) {
            limit @ 1..=LONGEST_PAGE => Ok(Window { limit, offset: self.offset.unwrap_or(0) }),
            _ => Err(Problem::invalid(format_args!(
                "`limit` is from 1 to {LONGEST_PAGE}; page on with `offset`"
            ))),
        }
    }
}
