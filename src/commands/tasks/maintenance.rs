use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::audit::{self, Summary};
use taskflow_core::tasks::TaskSummary;
use taskflow_runtime::upkeep::{self, Counts};

use crate::backend;
use crate::terminal::{self, table};

/// Settle stuck cancels, mark lost work and prune old records. The daemon does this by itself
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks maintenance --apply")]
pub struct Args {
    /// Make the changes. Without it they are only counted
    #[arg(long)]
    apply: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(Args { apply, json }: Args) -> Result<ExitCode> {
    let backend = backend::open_own("tasks maintenance")?;
    let engine = backend.engine();
    let keep = engine.config.retention.flows;
    let audit = || engine.store.read(move |tx| audit::audit(tx, keep).map(|findings| Summary::of(&findings)));

    let before = audit().await?;
    let done = if apply { upkeep::apply(engine).await? } else { upkeep::preview(engine).await? };
    let after = audit().await?;
    if json {
        terminal::print_json(&json!({
            "mode": if apply { "apply" } else { "preview" },
            "maintenance": done,
            "tasks": engine.store.read(TaskSummary::of_all).await?,
            "auditBefore": before,
            "auditAfter": after,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }

    let row = |(name, Counts { reconciled, recovered, pruned }): (&str, Counts)| {
        [name.to_owned(), reconciled.to_string(), recovered.to_string(), pruned.to_string()]
    };
    let rows = [("flows", done.task_flows), ("tasks", done.tasks), ("other records", done.records)];
    table::print(&["", "SETTLED", "TAKEN UP", "PRUNED"], rows.map(row))?;
    if !apply {
        terminal::note("Nothing was changed. Add --apply to do this.");
    } else if after.combined.total > 0 {
        terminal::note(format_args!(
            "Findings left: {}. See them: taskflow tasks audit",
            after.combined.total
        ));
    }
    Ok(ExitCode::SUCCESS)
}
