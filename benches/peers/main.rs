//! taskflow beside its peers, in turn, with default settings. `benches/run` installs them and starts this.
#![allow(clippy::cast_precision_loss, clippy::expect_used, clippy::unwrap_used, reason = "a benchmark")]

mod briefing;
mod daemon;
mod measure;
mod process;
mod records;
mod report;
mod soak;
mod steps;
mod temporal;

use crate::report::Report;

type Trial = fn(&mut Report);

const TRIALS: &[(&str, Trial)] = &[
    ("one-step", steps::one),
    ("gate", steps::gate),
    ("hundred-steps", steps::hundred),
    ("pipeline", steps::pipeline),
    ("loop", steps::for_each),
    ("large-output", steps::large_output),
    ("feeds", briefing::feeds),
    ("provenance", briefing::provenance),
    ("many-flows", daemon::many_flows),
    ("start", daemon::start_and_idle),
    ("lone-job", daemon::lone_job),
    ("hundred-jobs", daemon::hundred_jobs),
    ("many-jobs", daemon::ten_thousand_jobs),
    ("records", records::hundred_thousand_flows),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if wanted == ["soak"] {
        return soak::run();
    }
    let mut report = Report::begin();
    if wanted == ["temporal"] {
        return temporal::cost_per_step(&mut report);
    }
    for (name, trial) in TRIALS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            trial(&mut report);
        }
    }
    report.end();
}
