//! Steps in sequence: conditions, gates, `on_error` and the cost limit.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use taskflow_core::{Failure, FailureKind};

use super::query::Subject;
use super::run::{Flow, Run};
use super::site::Site;
use super::{Conclusion, Effect};
use crate::expr::{Args, Datum, Scope, StepResult};
use crate::workflow::{Action, OnError, Step};

impl Run {
    /// Runs the workflow of `site`'s frame, and gives its output.
    pub(super) async fn workflow(&self, site: &Site, args: Args) -> Flow<Datum> {
        self.sequence(site, &site.frame.workflow.steps, &mut Scope::new(args)).await
    }

    /// Runs `steps` in order, recording each in `scope`. Gives the last one's output that is worth giving.
    pub(super) async fn sequence(&self, site: &Site, steps: &[Arc<Step>], scope: &mut Scope) -> Flow<Datum> {
        let mut last = Datum::Absent;
        for step in steps {
            let here = site.step(step);
            let result = self.step(&here, step, scope, &last).await?;
            if !result.is_skipped() && !result.is_failed() {
                last = output_of(&result);
            }
            let skip_rest = result.is_failed() && step.on_error == OnError::SkipRest;
            self.record_branches(&here, step, scope);
            scope.record(&step.id, result);
            if skip_rest {
                break;
            }
        }
        Ok(last)
    }

    /// Runs one step, unless an earlier attempt of its loop, or an earlier flow, finished it.
    pub(super) fn step<'a>(
        &'a self,
        site: &'a Site,
        step: &'a Arc<Step>,
        scope: &'a Scope,
        previous: &'a Datum,
    ) -> BoxFuture<'a, Flow<StepResult>> {
        async move {
            if let Some(result) = self.ledger().finished.get(&site.path) {
                return Ok(result.clone());
            }
            let spent_before = self.ledger().spent.clone();
            let result = self.unfinished_step(site, step, scope, previous).await?;
            self.ledger().finished.insert(site.path.clone(), result.clone());
            if self.ledger().spent != spent_before {
                self.check_cost(site)?;
            }
            Ok(result)
        }
        .boxed()
    }

    async fn unfinished_step(
        &self,
        site: &Site,
        step: &Arc<Step>,
        scope: &Scope,
        previous: &Datum,
    ) -> Flow<StepResult> {
        if let Some(condition) = &step.when
            && !self.evaluate::<bool>(site, scope, Subject::Condition(condition.clone())).await?
        {
            return Ok(StepResult::skipped());
        }
        match (self.attempts(site, step, scope, previous).await, &step.approval) {
            // Going on past a failed gate step would pass a gate that nobody approved.
            (Ok(result), Some(_)) => self.approval(site, step, scope, result).await,
            (Err(Conclusion::Failed { failure, .. }), None)
                if step.on_error != OnError::Stop && failure.kind != FailureKind::Fatal =>
            {
                Ok(StepResult::failed(&failure.message))
            }
            (outcome, _) => outcome,
        }
    }

    /// A group's branches become steps that later ones can refer to.
    fn record_branches(&self, site: &Site, step: &Step, scope: &mut Scope) {
        let Action::Parallel(group) = &step.action else { return };
        for branch in &group.branches {
            if let Some(result) = self.ledger().finished.get(&site.step(branch).path) {
                scope.record(&branch.id, result.clone());
            }
        }
    }

    fn check_cost(&self, site: &Site) -> Flow<()> {
        let spent = self.ledger().spent.clone();
        for limit in site.frame.stack().filter_map(|frame| frame.workflow.cost_limit) {
            // As in Lobster, this does not stop the run: taskflow's own providers refuse such a model beforehand.
            if let Some(model) = &spent.unpriced {
                self.mailbox
                    .emit(Effect::Warn(format!("cost_limit leaves out {model}, which has no known price")));
            }
            if spent.usd <= limit.max_usd {
                continue;
            }
            let problem =
                format!("cost_limit exceeded: ${:.4} spent, and the limit is ${}", spent.usd, limit.max_usd);
            if limit.stop {
                return Err(site.fail(Failure::fatal(problem)));
            }
            self.mailbox.emit(Effect::Warn(problem));
        }
        Ok(())
    }
}

/// `.json`, else `.response`, else `.stdout` if there is any.
fn output_of(result: &StepResult) -> Datum {
    let printed = result.output.stdout().filter(|text| !text.is_empty());
    result
        .field("json")
        .or(result.field("response"))
        .or(printed.cloned().map_or(Datum::Absent, Datum::String))
}
