use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::flows::{self, Flow, FlowFilter, FlowStatus, Page};
use taskflow_core::id::short;
use taskflow_core::{StoreError, Tx};
use taskflow_runtime::Home;
use taskflow_runtime::story::{self, FlowRecord};

use crate::backend;
use crate::terminal::listing::{self, Paging, one_of};
use crate::terminal::{self, table, time};

/// List the newest flows
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow flow list --status failed --owner workflow:market-brief")]
pub struct Args {
    /// Only those with this status
    #[arg(long, ignore_case = true, value_parser = one_of::<FlowStatus>())]
    status: Option<FlowStatus>,
    /// Only those with this owner key, such as `workflow:NAME`
    #[arg(long, value_name = "KEY")]
    owner: Option<String>,
    #[command(flatten)]
    paging: Paging,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let records = backend.records().await?;
    let (filter, window) = (FlowFilter { status: args.status, owner_key: args.owner }, args.paging.window());
    if args.json {
        let read = move |tx: &Tx| {
            let Page { items, next_offset } = flows::list(tx, &filter, window)?;
            let flows =
                items.into_iter().map(|flow| FlowRecord::read(tx, flow)).collect::<Result<Vec<_>, _>>()?;
            Ok::<_, StoreError>(
                json!({"count": flows.len(), "status": filter.status, "flows": flows, "nextOffset": next_offset}),
            )
        };
        terminal::print_json(&records.read(read).await?)?;
        return Ok(ExitCode::SUCCESS);
    }

    let home = backend.engine().home.clone();
    let read = move |tx: &Tx| {
        let Page { items, next_offset } = flows::list(tx, &filter, window)?;
        let rows = items.iter().map(|flow| row(tx, &home, flow)).collect::<Result<Vec<_>, _>>()?;
        Ok::<_, StoreError>((rows, next_offset))
    };
    let (rows, next_offset) = records.read(read).await?;
    if rows.is_empty() {
        terminal::note("No flows to list.");
    } else {
        table::print(&["FLOW", "STATUS", "GOAL", "STEP", "STARTED", "DETAIL"], rows)?;
    }
    listing::note_more(next_offset);
    Ok(ExitCode::SUCCESS)
}

fn row(tx: &Tx, home: &Home, flow: &Flow) -> Result<[String; 6], StoreError> {
    let is_stranded = story::is_stranded(tx, home, &flow.flow_id)?;
    Ok([
        short(&flow.flow_id).into(),
        flow.status.to_string(),
        table::brief(&flow.goal),
        flow.current_step.clone().unwrap_or_default(),
        time::relative(flow.created_at, tx.now()),
        if is_stranded {
            "the process that ran it died".into()
        } else {
            table::brief(&story::situation(flow))
        },
    ])
}
