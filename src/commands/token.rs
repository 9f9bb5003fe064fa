use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use taskflow_runtime::Engine;
use taskflow_runtime::access::{Holder, Keyring, Scope};

use crate::terminal::{self, table, time};

/// Manage the tokens that open the dashboard and the API
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow token add editor --scope approve")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Make a token, and print it this once
    #[command(after_help = "Example:\n  taskflow token add editor --scope approve")]
    Add {
        /// Who its holder is to `required_approver`, and on record
        name: String,
        /// `view` reads, `approve` also decides gates, and `all` does everything
        #[arg(long, default_value = "view")]
        #[arg(value_parser = PossibleValuesParser::new(["view", "approve", "all"]).try_map(|scope| scope.parse::<Scope>()))]
        scope: Scope,
    },
    /// List the named tokens
    #[command(after_help = "Example:\n  taskflow token list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a token, and every sign-in made with it
    #[command(visible_alias = "rm", after_help = "Example:\n  taskflow token revoke editor")]
    Revoke { name: String },
    /// Print the owner's token, which does everything
    #[command(
        after_help = "Example:\n  curl -H \"Authorization: Bearer $(taskflow token owner)\" 127.0.0.1:8275/api/flows"
    )]
    Owner,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let keyring = Keyring::open(&Engine::open()?)?;
    match args.verb {
        Verb::Add { name, scope } => {
            terminal::print(keyring.add(&name, scope)?)?;
            terminal::note(format_args!(
                "Its scope is `{scope}`. It is not shown again; `taskflow dashboard --as NAME` prints a sign-in link."
            ));
        }
        Verb::List { json: true } => terminal::print_json(&json!({"tokens": keyring.list()?}))?,
        Verb::List { json: false } => list(keyring.list()?)?,
        Verb::Revoke { name } => {
            keyring.revoke(&name)?;
            terminal::note(format_args!("Revoked {name}."));
        }
        Verb::Owner => terminal::print(keyring.owner_token())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(holders: Vec<Holder>) -> Result<()> {
    if holders.is_empty() {
        terminal::note("There is only the owner's token. Make another with `taskflow token add NAME`.");
        return Ok(());
    }
    let row = |holder: Holder| {
        [holder.name, holder.scope.to_string(), holder.created_at.map(time::local).unwrap_or_default()]
    };
    Ok(table::print(&["NAME", "SCOPE", "CREATED"], holders.into_iter().map(row))?)
}
