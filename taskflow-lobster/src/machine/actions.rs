//! One attempt at each kind of action.

use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use jiff::Timestamp;
use taskflow_core::{Failure, Period};

use super::query::{Shape, Subject};
use super::run::{Flow, Run};
use super::site::Site;
use super::{Answer, Conclusion, Need};
use crate::expr::{Datum, Output, Scope, StepResult, Template};
use crate::js;
use crate::workflow::{Action, Parallel, Step, Wait};

impl Run {
    pub(super) async fn action(
        &self,
        site: &Site,
        step: &Arc<Step>,
        scope: &Scope,
        previous: &Datum,
    ) -> Flow<StepResult> {
        let limit = step.timeout;
        let output = match &step.action {
            Action::Shell(_) | Action::Pipeline(_) | Action::Added(_) => {
                self.perform(site, step, scope).await
            }
            Action::PassThrough => self.evaluate(site, scope, Subject::Stdin(step.stdin.clone())).await,
            Action::Child(child) => self.within(site, limit, self.child(site, child, scope)).await,
            Action::ForEach(each) => self.within(site, limit, self.for_each(site, each, scope)).await,
            Action::Parallel(group) => {
                let shorter = limit.into_iter().chain(group.timeout).min();
                self.within(site, shorter, self.parallel(site, group, scope)).await
            }
            Action::Wait(wait) => self.within(site, limit, self.wait(site, wait, scope)).await,
            Action::Input(input) => return self.input(site, step, input, scope, previous).await,
        };
        output.map(StepResult::from)
    }

    async fn parallel(&self, site: &Site, group: &Parallel, scope: &Scope) -> Flow<Output> {
        let run_branch = async |index: usize, branch| {
            (index, self.step(&site.step(branch), branch, scope, &Datum::Absent).await)
        };
        let mut running = FuturesUnordered::new();
        for (index, branch) in group.branches.iter().enumerate() {
            running.push(run_branch(index, branch));
        }
        let (mut ended, mut any_quiet) = (Vec::new(), false);
        while let Some((index, outcome)) = running.next().await {
            match outcome {
                Ok(result) if group.first_success_wins && !result.is_skipped() && !result.is_failed() => {
                    drop(running);
                    return self.winner(site, &group.branches[index], &result, scope).await;
                }
                Ok(_) | Err(Conclusion::Failed { .. }) => ended.push((index, outcome)),
                // Like a skipped one, a branch with nothing new must not silence the others.
                Err(Conclusion::NothingNew) => {
                    self.ledger()
                        .finished
                        .insert(site.step(&group.branches[index]).path, StepResult::skipped());
                    ended.push((index, Ok(StepResult::skipped())));
                    any_quiet = true;
                }
                Err(conclusion) => return Err(conclusion),
            }
        }
        if any_quiet && ended.iter().all(|(_, outcome)| outcome.as_ref().is_ok_and(StepResult::is_skipped)) {
            return Err(Conclusion::NothingNew);
        }
        ended.sort_by_key(|(index, _)| *index);
        let fields = ended.into_iter().map(|(index, outcome)| {
            Ok((group.branches[index].id.clone(), Shape::Value(outcome?.field("json"))))
        });
        let shape = Shape::Object(fields.collect::<Flow<_>>()?);
        self.evaluate(site, scope, Subject::Assemble(shape)).await.map(Output::Json)
    }

    async fn winner(&self, site: &Site, branch: &Step, result: &StepResult, scope: &Scope) -> Flow<Output> {
        let shape = Shape::Object(vec![(branch.id.clone(), Shape::Value(result.field("json")))]);
        let json = self.evaluate(site, scope, Subject::Assemble(shape)).await?;
        Ok(Output::Both { stdout: result.output.stdout().cloned().unwrap_or_default(), json })
    }

    async fn wait(&self, site: &Site, wait: &Wait, scope: &Scope) -> Flow<Output> {
        let until = match wait {
            Wait::For(period) => self.period(site, period, scope).await?.after(self.mailbox.now()),
            Wait::Until(time) => {
                let text = self.render(site, time, scope).await?;
                text.trim().parse::<Timestamp>().map_err(|_| {
                    let fix = "write a date, a time and an offset, such as 2027-03-01T09:00:00Z";
                    site.fail(Failure::permanent(format_args!("`{text}` is not a time; {fix}")))
                })?
            }
            Wait::Event { name, timeout } => return self.listen(site, name, timeout.as_ref(), scope).await,
        };
        self.mailbox.ask(&site.path, "wait", Need::Sleep(until)).await;
        Ok(Output::Nothing)
    }

    async fn listen(
        &self,
        site: &Site,
        name: &Template,
        timeout: Option<&Template>,
        scope: &Scope,
    ) -> Flow<Output> {
        let name = self.render(site, name, scope).await?;
        let limit = match timeout {
            Some(timeout) => Some(self.period(site, timeout, scope).await?.0),
            None => None,
        };
        let event = async {
            match self.mailbox.ask(&site.path, "event", Need::Listen(name)).await {
                Answer::Signalled(data) => Ok(Output::Json(js::compact(&data).into())),
                other => Err(site.mismatch(&other)),
            }
        };
        self.within(site, limit, event).await
    }

    async fn render(&self, site: &Site, template: &Template, scope: &Scope) -> Flow<String> {
        self.evaluate(site, scope, Subject::Text(template.clone())).await
    }

    pub(super) async fn period(&self, site: &Site, template: &Template, scope: &Scope) -> Flow<Period> {
        self.evaluate(site, scope, Subject::Text(template.clone())).await
    }
}
