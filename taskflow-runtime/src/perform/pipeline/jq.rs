//! Runs a `jq` stage in a second copy of this program, where a runaway can be killed and can crash alone.

use std::io::{self, Write};
use std::process::ExitCode;

use taskflow_lobster::pipeline::jq::Query;
use taskflow_lobster::shell::Invocation;

use crate::supervisor;

const ROLE: &str = "--answer-jq";

/// If this process was started to answer a query, does that.
pub(crate) fn main() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|role| role == ROLE)?;
    let query = io::read_to_string(io::stdin()).and_then(|text| Ok(serde_json::from_str::<Query>(&text)?));
    let answer = query.and_then(|query| query.answer().map_err(io::Error::other));
    Some(match answer.and_then(|answer| writeln!(io::stdout(), "{answer}")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            let _ = writeln!(io::stderr(), "{problem}");
            ExitCode::FAILURE
        }
    })
}

/// `None` in a program that cannot be started for this.
pub(super) fn program() -> Option<Invocation> {
    let argv = vec![supervisor::entry_point()?.to_str()?.into(), ROLE.into()];
    Some(Invocation { argv, env: Vec::new(), direct: None })
}
