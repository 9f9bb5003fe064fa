//! Runs checks side by side, each with a time limit and one more try.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use taskflow_core::{Failure, Period};

use super::{Check, Finding, Report, Status};

const DEFAULT_TIMEOUT: Period = Period::seconds(10);
const PAUSE: Duration = Duration::from_millis(250);

/// What was found, or `cause; fix`.
type Answer = Result<String, Failure>;

pub struct Probe<'a> {
    kind: &'static str,
    target: String,
    need: Need,
    timeout: Period,
    fix: Option<String>,
    ask: Box<dyn Fn() -> BoxFuture<'a, Answer> + Send + Sync + 'a>,
}

/// What a probe's failure means for the run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Required,
    Optional,
    /// It is enough that one probe of this group passes, as among a step's feeds or models.
    OneOf(String),
}

impl<'a> Probe<'a> {
    pub fn new<F>(kind: &'static str, target: impl Display, ask: impl Fn() -> F + Send + Sync + 'a) -> Self
    where
        F: Future<Output = Answer> + Send + 'a,
    {
        let (target, ask) = (target.to_string(), Box::new(move || Box::pin(ask()) as BoxFuture<_>));
        Self { kind, target, need: Need::Required, timeout: DEFAULT_TIMEOUT, fix: None, ask }
    }

    /// A probe that owns its `subject`, and gives each attempt a copy.
    pub fn about<S, F>(
        kind: &'static str,
        target: impl Display,
        subject: S,
        ask: impl Fn(S) -> F + Send + Sync + 'a,
    ) -> Self
    where
        S: Clone + Send + Sync + 'a,
        F: Future<Output = Answer> + Send + 'a,
    {
        Self::new(kind, target, move || ask(subject.clone()))
    }

    /// A probe whose answer is known already.
    pub fn known(kind: &'static str, target: impl Display, answer: Answer) -> Self {
        Self::about(kind, target, answer, std::future::ready)
    }

    pub fn need(self, need: Need) -> Self {
        Self { need, ..self }
    }

    pub fn timeout(self, timeout: Period) -> Self {
        Self { timeout, ..self }
    }

    /// Replaces the advice that a failure itself gives.
    pub fn fix(self, fix: impl Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }

    /// Takes on what the author wrote beside the check.
    pub fn tuned_by(self, check: &Check) -> Self {
        Self {
            need: if check.optional { Need::Optional } else { self.need },
            timeout: check.timeout.unwrap_or(self.timeout),
            fix: check.fix.clone().or(self.fix),
            ..self
        }
    }

    async fn answer(&self) -> Answer {
        let late = |_| Err(Failure::transient(format_args!("it gave no answer within {}", self.timeout)));
        tokio::time::timeout(self.timeout.0, (self.ask)()).await.unwrap_or_else(late)
    }

    fn is_covered(&self, met: &HashSet<String>) -> bool {
        matches!(&self.need, Need::OneOf(group) if met.contains(group))
    }

    fn finding(self, answer: Answer, met: &HashSet<String>) -> Finding {
        let (status, detail, fix) = match answer {
            Ok(detail) => (Status::Passed, detail, None),
            Err(failure) => {
                let can_go_on = self.need == Need::Optional || self.is_covered(met);
                let (cause, fix) =
                    self.fix.map_or_else(|| advise(&failure), |fix| (failure.message.clone(), fix));
                (if can_go_on { Status::Warning } else { Status::Failed }, cause, Some(fix))
            }
        };
        Finding { kind: self.kind.to_owned(), target: self.target, status, detail, fix }
    }
}

/// Asks every probe, whatever the others answer. The report keeps their order.
pub async fn run(probes: Vec<Probe<'_>>) -> Report {
    let first = join_all(probes.iter().map(Probe::answer)).await;
    let met = groups_met(&probes, &first);
    let answers =
        join_all(probes.iter().zip(first).map(|(probe, answer)| reconsider(probe, answer, &met))).await;
    let met = groups_met(&probes, &answers);
    Report::new(probes.into_iter().zip(answers).map(|(probe, answer)| probe.finding(answer, &met)))
}

/// Asks again about a passing fault, unless another probe has made the answer moot.
async fn reconsider(probe: &Probe<'_>, answer: Answer, met: &HashSet<String>) -> Answer {
    if !answer.as_ref().is_err_and(Failure::is_transient) || probe.is_covered(met) {
        return answer;
    }
    tokio::time::sleep(PAUSE).await;
    probe.answer().await
}

fn groups_met(probes: &[Probe], answers: &[Answer]) -> HashSet<String> {
    let met = probes.iter().zip(answers).filter_map(|(probe, answer)| match &probe.need {
        Need::OneOf(group) if answer.is_ok() => Some(group.clone()),
        _ => None,
    });
    met.collect()
}

/// The cause and the fix.
fn advise(failure: &Failure) -> (String, String) {
    let usual = if failure.is_transient() {
        "check that it is up and that this machine can reach it"
    } else {
        "check how the workflow names it"
    };
    let (cause, fix) = failure.message.split_once("; ").unwrap_or((&failure.message, usual));
    (cause.to_owned(), fix.to_owned())
}
