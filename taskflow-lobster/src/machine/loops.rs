//! `for_each`.

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::Conclusion;
use super::query::{Shape, Subject};
use super::run::{Flow, Run};
use super::site::Site;
use crate::expr::{Datum, Output, Scope, StepResult};
use crate::workflow::ForEach;

impl Run {
    pub(super) async fn for_each(&self, site: &Site, each: &ForEach, scope: &Scope) -> Flow<Output> {
        let items: Vec<Output> = self.evaluate(site, scope, Subject::Elements(each.items.clone())).await?;
        // Batches only matter for the pauses between them.
        let batch_size = if each.pause.is_zero() { usize::MAX } else { each.batch_size.get() };
        let mut rows = Vec::with_capacity(items.len());
        for (number, batch) in items.chunks(batch_size).enumerate() {
            if number > 0 {
                self.sleep(site, "pause", each.pause).await;
            }
            rows.extend(self.batch(site, each, scope, number * batch_size, batch).await?);
        }
        if rows.is_empty() && !items.is_empty() {
            return Err(Conclusion::NothingNew);
        }
        self.evaluate(site, scope, Subject::Assemble(Shape::Array(rows))).await.map(Output::Json)
    }

    /// After a failure no new item starts, and those under way finish, so that none is left half done.
    async fn batch(
        &self,
        site: &Site,
        each: &ForEach,
        scope: &Scope,
        first_index: usize,
        items: &[Output],
    ) -> Flow<Vec<Shape>> {
        let mut waiting = (first_index..).zip(items);
        let mut running = FuturesUnordered::new();
        let mut rows = Vec::with_capacity(items.len());
        let mut cut_short = None;
        loop {
            while cut_short.is_none()
                && running.len() < each.concurrency.get()
                && let Some((index, item)) = waiting.next()
            {
                running.push(async move { (index, self.item(site, each, scope, index, item).await) });
            }
            match running.next().await {
                Some((index, Ok(row))) => rows.push((index, row)),
                // An item with nothing new has no row, and must not silence the others.
                Some((_, Err(Conclusion::NothingNew))) => {}
                Some((_, Err(conclusion))) => cut_short = cut_short.or(Some(conclusion)),
                None => break,
            }
        }
        rows.sort_by_key(|(index, _)| *index);
        cut_short.map_or_else(|| Ok(rows.into_iter().map(|(_, row)| row).collect()), Err)
    }

    /// Runs the body for one item, and gives its row of the loop's result.
    async fn item(
        &self,
        site: &Site,
        each: &ForEach,
        outer: &Scope,
        index: usize,
        item: &Output,
    ) -> Flow<Shape> {
        let mut scope = outer.nested();
        scope.record(&each.item_var, item.clone().into());
        scope.record(&each.index_var, Output::Json(index.to_string().into()).into());
        self.sequence(&site.item(index), &each.steps, &mut scope).await?;

        let names =
            [&each.item_var, &each.index_var].into_iter().chain(each.steps.iter().map(|step| &step.id));
        let cells = names.filter_map(|name| Some((name.clone(), Shape::Value(cell(scope.result(name)?)))));
        Ok(Shape::Object(cells.collect()))
    }
}

fn cell(result: &StepResult) -> Datum {
    if result.is_failed() {
        return Datum::from(&result.fields.clone().into());
    }
    result.field("json").or(result.field("stdout"))
}
