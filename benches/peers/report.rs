//! The table, in Markdown, printed as it is measured.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Megabytes(f64),
    PerSecond(f64),
    Percent(f64),
}

pub struct Report {
    targets: u32,
    met: u32,
}

impl Figure {
    /// Lower is better.
    fn cost(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Megabytes(amount) | Self::Percent(amount) => amount,
            Self::PerSecond(rate) => rate.recip(),
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Time(time) if time.as_secs() > 0 => write!(out, "{:.2} s", time.as_secs_f64()),
            Self::Time(time) if time.as_millis() >= 100 => write!(out, "{} ms", time.as_millis()),
            Self::Time(time) => write!(out, "{:.1} ms", time.as_secs_f64() * 1000.0),
            Self::Megabytes(size) => write!(out, "{size:.0} MB"),
            Self::PerSecond(rate) => write!(out, "{rate:.0}/s"),
            Self::Percent(share) => write!(out, "{share:.2}%"),
        }
    }
}

impl Report {
    pub fn begin() -> Self {
        println!("| Work | taskflow | Peer | Ratio | Target |\n|---|--:|--:|--:|---|");
        Self { targets: 0, met: 0 }
    }

    /// The ratio is how many times better taskflow is.
    pub fn versus(
        &mut self,
        work: &str,
        ours: impl Into<Figure>,
        peer: &str,
        theirs: impl Into<Figure>,
        target: Option<f64>,
    ) {
        let (ours, theirs) = (ours.into(), theirs.into());
        let ratio = theirs.cost() / ours.cost();
        let verdict = target.map(|target| self.verdict(format_args!("{target}×"), ratio >= target));
        println!("| {work} | {ours} | {peer} {theirs} | {ratio:.1}× | {} |", verdict.unwrap_or_default());
    }

    pub fn within(
        &mut self,
        work: &str,
        ours: impl Into<Figure>,
        limit: impl Into<Figure>,
        peer: Option<(&str, Figure)>,
    ) {
        let (ours, limit) = (ours.into(), limit.into());
        let beside =
            peer.map(|(peer, theirs)| format!("{peer} {theirs} | {:.0}×", theirs.cost() / ours.cost()));
        let verdict = self.verdict(format_args!("{limit}"), ours.cost() <= limit.cost());
        println!("| {work} | {ours} | {} | {verdict} |", beside.as_deref().unwrap_or("|"));
    }

    #[expect(clippy::unused_self, reason = "every row goes through the report")]
    pub fn alone(&mut self, work: &str, ours: impl Into<Figure>) {
        println!("| {work} | {} | | | |", ours.into());
    }

    pub fn end(self) {
        println!("\n{} of {} targets met.", self.met, self.targets);
    }

    fn verdict(&mut self, target: fmt::Arguments, met: bool) -> String {
        self.targets += 1;
        self.met += u32::from(met);
        format!("{target}{}", if met { "" } else { ", **missed**" })
    }
}
