//! A run's steps on stderr, as they happen.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use taskflow_core::tasks::TaskStatus;
use taskflow_runtime::backend::{Happening, Observer};
use taskflow_runtime::envelope::{Printed, Printout};

use super::{Mode, inert, note, print};

/// Past this many items of a loop, only failures get a line.
const LOOP_ITEMS_SHOWN: usize = 20;
const SPINNER_TICK: Duration = Duration::from_millis(80);

pub struct Progress {
    mode: Mode,
    shows_steps: bool,
    printout: Printout,
    spinner: Mutex<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(mode: Mode, has_steps: bool) -> Self {
        let shows_steps = has_steps && mode == Mode::Human;
        Self { mode, shows_steps, printout: Printout::default(), spinner: Mutex::default() }
    }

    /// Clears the spinner until the next step starts.
    pub fn pause(&self) {
        self.spinner().take().inspect(ProgressBar::finish_and_clear);
    }

    pub fn finish(&self) -> Printed {
        self.pause();
        self.printout.take()
    }

    fn spinner(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.spinner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spin(&self, step: &str) {
        let start = || {
            let look = ProgressStyle::with_template("{spinner:.cyan} {msg} {elapsed:.dim}");
            let spinner = ProgressBar::new_spinner()
                .with_style(look.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            spinner.enable_steady_tick(SPINNER_TICK);
            spinner
        };
        let mut spinner = self.spinner();
        let spinner = spinner.get_or_insert_with(start);
        spinner.reset_elapsed();
        spinner.set_message(inert(step));
    }

    fn above_spinner(&self, write: impl FnOnce()) {
        match &*self.spinner() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}

impl Observer for Progress {
    fn observe(&self, happening: Happening) {
        match &happening {
            Happening::Started { step, .. } if self.shows_steps && io::stderr().is_terminal() => {
                self.spin(step);
            }
            Happening::Finished { step, status, elapsed, summary, .. } if self.shows_steps => {
                let is_far_in_loop =
                    step.split('/').any(|part| part.parse().is_ok_and(|n: usize| n >= LOOP_ITEMS_SHOWN));
                if *status != TaskStatus::Succeeded || !is_far_in_loop {
                    self.above_spinner(|| note(line(step, *status, *elapsed, summary.as_deref())));
                }
            }
            Happening::Warned(warning) => {
                self.above_spinner(|| {
                    note(format_args!("{} {}", style("warning:").for_stderr().yellow(), inert(warning)));
                });
            }
            Happening::Printed(text) if self.mode == Mode::Human => {
                self.above_spinner(|| drop(print(text.strip_suffix('\n').unwrap_or(text))));
            }
            _ => {}
        }
        self.printout.observe(happening);
    }
}

fn line(step: &str, status: TaskStatus, elapsed: Duration, summary: Option<&str>) -> String {
    let mark = match status {
        TaskStatus::Succeeded => style("✓").green(),
        TaskStatus::Cancelled => style("-").dim(),
        _ => style("✗").red(),
    };
    let took =
        if elapsed.as_secs() == 0 { format!("{}ms", elapsed.as_millis()) } else { format!("{elapsed:.1?}") };
    let detail = summary.map_or_else(|| took.clone(), |summary| format!("{}, {took}", inert(summary)));
    format!("{} {:<12} {}", mark.for_stderr(), inert(step), style(detail).for_stderr().dim())
}
