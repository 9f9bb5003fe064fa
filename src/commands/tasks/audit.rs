use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::audit::{self, Code, Finding, Kind, Severity, Summary};
use taskflow_core::id::short;

use crate::backend;
use crate::terminal::{self, listing::one_of, table};

/// Find the flows and tasks that need attention
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks audit --severity error")]
pub struct Args {
    /// Only findings of this severity
    #[arg(long, ignore_case = true, value_parser = one_of::<Severity>())]
    severity: Option<Severity>,
    /// Only findings with this code
    #[arg(long, ignore_case = true, value_parser = one_of::<Code>())]
    code: Option<Code>,
    /// Show at most this many, worst first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(Args { severity, code, limit, json }: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let keep = backend.engine().config.retention.flows;
    let mut findings = backend.records().await?.read(move |tx| audit::audit(tx, keep)).await?;
    let summary = Summary::of(&findings);
    findings.retain(|finding| {
        severity.is_none_or(|wanted| finding.severity == wanted)
            && code.is_none_or(|wanted| finding.code == wanted)
    });
    let matching = findings.len();
    findings.truncate(limit.unwrap_or(matching));

    let all = summary.combined;
    if json {
        terminal::print_json(&json!({
            "count": all.total,
            "filteredCount": matching,
            "displayed": findings.len(),
            "filters": {"severity": severity, "code": code, "limit": limit},
            "summary": summary,
            "findings": findings,
        }))?;
    } else if all.total == 0 {
        terminal::note("Nothing needs attention.");
    } else {
        table::print(&["SEVERITY", "CODE", "OF", "STATUS", "DETAIL"], findings.iter().map(row))?;
        terminal::note(format_args!("Showing {} of {} (errors: {}).", findings.len(), all.total, all.errors));
    }
    Ok(ExitCode::SUCCESS)
}

fn row(finding: &Finding) -> [String; 5] {
    let kind = if finding.kind == Kind::Task { "task" } else { "flow" };
    [
        finding.severity.to_string(),
        finding.code.to_string(),
        format!("{kind} {}", short(&finding.token)),
        finding.status.clone(),
        finding.detail.clone(),
    ]
}
