use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::flows::Window;
use taskflow_core::id::short;
use taskflow_runtime::gates::{self, Gate, GateRef, Standing};

use crate::backend;
use crate::terminal::{self, prompt, table, time};

const MOST_DECIDED: u32 = 50;

/// List the gates that wait for a person, or show one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  taskflow approvals\n  taskflow approvals 3fa85f64")]
pub struct Args {
    /// Show this gate, with what it would let through
    id: Option<String>,
    /// List the latest decisions instead
    #[arg(long, conflicts_with = "id")]
    decided: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let (records, engine) = (backend.records().await?, backend.engine());
    if let Some(wanted) = args.id.map(GateRef::Id) {
        let unknown = wanted.unknown();
        let gate = records.read(move |tx| gates::find(tx, &wanted)).await?.ok_or(unknown)?;
        if args.json {
            terminal::print_json(&gate.summary())?;
        } else {
            terminal::print(format_args!(
                "{}\n\n{} ({})",
                prompt::content(&**backend, &gate).await?,
                gate.prompt(),
                gate.status()
            ))?;
        }
        return Ok(ExitCode::SUCCESS);
    }

    let decided = args.decided;
    let (standing, limit) =
        if decided { (Standing::Closed, MOST_DECIDED) } else { (Standing::Open, u32::MAX) };
    let gates = records.read(move |tx| gates::list(tx, standing, Window { limit, offset: 0 })).await?.items;
    let now = engine.clock.now();
    let named = |gate: &Gate| [gate.approval_id.clone(), gate.workflow.clone(), short(&gate.flow_id).into()];
    if args.json {
        terminal::print_json(&json!({"approvals": gates.iter().map(Gate::summary).collect::<Vec<_>>()}))?;
    } else if gates.is_empty() {
        terminal::note(if decided {
            "No gate has been decided yet."
        } else {
            "Nothing is waiting for approval."
        });
    } else if decided {
        let row = |gate: &Gate| {
            let (by, comment) =
                gate.ruling.clone().map_or((None, None), |ruling| (ruling.by, ruling.comment));
            let when = gate.closed_at.map(|closed| time::relative(closed, now));
            let rest = [Some(gate.status().into()), when, by, comment].map(Option::unwrap_or_default);
            named(gate).into_iter().chain(rest)
        };
        table::print(
            &["ID", "WORKFLOW", "FLOW", "DECISION", "WHEN", "BY", "COMMENT"],
            gates.iter().map(row),
        )?;
    } else {
        let row = |gate: &Gate| {
            let expires =
                gate.request.expires_at.map(|expiry| time::relative(expiry, now)).unwrap_or_default();
            named(gate).into_iter().chain([
                time::relative(gate.opened_at, now),
                expires,
                gate.prompt().into(),
            ])
        };
        table::print(&["ID", "WORKFLOW", "FLOW", "ASKED", "EXPIRES", "QUESTION"], gates.iter().map(row))?;
        terminal::note(
            "Read one with `taskflow approvals ID`, then `taskflow approve ID` or `taskflow reject ID`.",
        );
    }
    Ok(ExitCode::SUCCESS)
}
