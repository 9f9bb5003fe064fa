//! This machine's copy of the queue's records, which is all that commands and the dashboard read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::tasks::{self, Ending, TaskStatus};
use taskflow_core::{Failure, Period, StoreError, Tx, flows};
use taskflow_lobster::machine::{Conclusion, Progress};
use taskflow_runtime::backend::Halt;
use taskflow_runtime::remote::{self, Stance, Turn};
use taskflow_runtime::{Facts, journal};
use temporalio_client::{WorkflowExecutionStatus, WorkflowListOptions};

use super::Temporal;
use crate::flow::{Entry, Page, Phase, Wanted};
use crate::hub::{CUT_OFF, Hub, Standing};
use crate::ledger::Scope;
use crate::rows::{self, Rows};
use crate::shelf::{Parcel, blobs_in};
use crate::{Error, flow, ledger};

pub(super) const TABLES: &str = include_str!("mirror.sql");
const AT_ONCE: usize = 16;
/// Temporal lists a workflow only some time after its start.
const LISTING_DELAY: Period = Period::seconds(60);

/// A flow as a look at it left the copy.
pub(super) struct Sight {
    pub phase: Phase,
    /// The entries from the one that was asked for.
    pub entries: Vec<Arc<Entry>>,
}

impl Temporal {
    /// Copies all that has changed. What no worker is there to tell stays as it was last read.
    pub(super) async fn sync(&self) -> Result<(), Error> {
        self.discover().await?;
        let sql = "SELECT id, is_flow FROM temporal_sources WHERE is_open ORDER BY rowid";
        let open = self.engine.store.read(|tx| tx.all(sql, [], |row| row.try_into())).await?;
        let is_unserved = AtomicBool::new(false);
        let refresh = |(id, is_flow): (String, bool)| {
            let is_unserved = &is_unserved;
            async move {
                if is_unserved.load(Ordering::Relaxed) {
                    return;
                }
                match self.refresh(&id, is_flow).await {
                    Err(Error::NoWorker(_)) if is_unserved.swap(true, Ordering::Relaxed) => {}
                    Err(error) => tracing::warn!("some records are as they were last read: {error}"),
                    Ok(()) => {}
                }
            }
        };
        stream::iter(open).for_each_concurrent(AT_ONCE, refresh).await;
        Ok(())
    }

    /// Has the next sync read these, without waiting for Temporal to list them.
    pub(super) async fn expect(&self, scope: Scope) -> Result<(), Error> {
        Ok(self.engine.store.write(move |tx| expect(tx, &scope)).await?)
    }

    async fn discover(&self) -> Result<(), Error> {
        let sql = "SELECT max(started_at) FROM temporal_sources";
        let latest = self.engine.store.read(|tx| tx.one(sql, [], |row| row.get(0))).await?.flatten();
        let since = latest.map_or(Timestamp::UNIX_EPOCH, |Millis(latest)| LISTING_DELAY.before(latest));
        let (queue, types) =
            (&self.hub.config.task_queue, [flow::WORKFLOW_TYPE, ledger::WORKFLOW_TYPE].join("', '"));
        let query =
            format!("TaskQueue = '{queue}' AND WorkflowType IN ('{types}') AND StartTime > '{since}'");
        let listed = self.hub.client.list_workflows(query, WorkflowListOptions::default()).map_ok(|found| {
            let is_running = found.status() == WorkflowExecutionStatus::Running;
            let is_flow = found.workflow_type() == flow::WORKFLOW_TYPE;
            (flow::time(found.start_time()), found.id().to_owned(), is_flow, is_running)
        });
        let mut listed: Vec<_> = listed.try_collect().await.map_err(Error::temporal)?;
        listed.sort();
        let sql = "INSERT INTO temporal_sources (started_at, id, is_flow) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET started_at = ?1, is_open = is_open OR ?4 AND NOT is_flow
                   WHERE started_at IS NULL OR started_at < ?1";
        let note = move |tx: &Tx| {
            let note =
                |(at, id, is_flow, is_running)| tx.run(sql, (Millis(at), id, is_flow, is_running)).map(drop);
            listed.into_iter().try_for_each(note)
        };
        Ok(self.engine.store.write(note).await?)
    }

    async fn refresh(&self, id: &str, is_flow: bool) -> Result<(), Error> {
        loop {
            let source = id.to_owned();
            let mark = self.engine.store.read(move |tx| mark_of(tx, &source)).await?;
            let is_done = match self.hub.standing(id).await? {
                Some(standing) if standing.mark == mark => true,
                standing if is_flow => self.look_at(id, standing, usize::MAX).await.map(|_| true)?,
                standing => self.copy_ledger(id.into(), mark, standing).await?,
            };
            if is_done {
                return Ok(());
            }
        }
    }

    /// Copies what is new of a flow that is at `standing`.
    pub(super) async fn look_at(
        &self,
        flow_id: &str,
        standing: Option<Standing>,
        from: usize,
    ) -> Result<Sight, Error> {
        let mut sight = Sight { phase: Phase::Going, entries: Vec::new() };
        let id = flow_id.to_owned();
        let known =
            move |tx: &Tx| Ok::<_, StoreError>((copied(tx, &id)?, journal::facts(tx, &id)?.is_some()));
        let (copied, is_opened) = self.engine.store.read(known).await?;
        let mut wanted = Wanted { opening: !is_opened, from: from.min(copied) };
        while standing.is_some() {
            let page = self.hub.page(flow_id, wanted).await?;
            let (is_last, length) = (page.is_last, wanted.from + page.entries.len());
            sight.phase = page.phase;
            sight.entries.extend(page.entries.iter().skip(from.saturating_sub(wanted.from)).cloned());
            let (hub, id) = (self.hub.clone(), flow_id.to_owned());
            let shown =
                self.engine.store.write(move |tx| copy_page(tx, &hub, &id, wanted.from, &page)).await?;
            self.fetch_outputs(flow_id, shown).await?;
            wanted = Wanted { opening: false, from: length };
            if is_last {
                break;
            }
        }
        let is_cut_off = sight.phase != Phase::Over && standing.as_ref().is_none_or(Standing::is_cut_off);
        if is_cut_off {
            sight.phase = Phase::Over;
        }
        let (id, is_open) = (flow_id.to_owned(), sight.phase != Phase::Over);
        let close = move |tx: &Tx| {
            if is_cut_off {
                write_off(tx, &id)?;
            }
            let sql = "UPDATE temporal_sources SET mark = ?, is_open = ? WHERE id = ?";
            Ok::<_, Error>(
                tx.run(sql, (standing.map(|standing| standing.mark).unwrap_or_default(), is_open, id))?,
            )
        };
        self.engine.store.write(close).await?;
        Ok(sight)
    }

    /// Where the flow last halted.
    pub(super) async fn halt(&self, flow_id: &str) -> Result<Halt, Error> {
        let id = flow_id.to_owned();
        let halt = self.engine.store.read(move |tx| state::<Halt>(tx, &id)).await?.unwrap_or(Halt::Elsewhere);
        self.fetch_outputs(flow_id, blobs_in(&halt)).await?;
        Ok(halt)
    }

    async fn fetch_outputs(&self, flow_id: &str, names: Vec<String>) -> Result<(), Error> {
        for name in names {
            let sql = "SELECT parcel_json FROM temporal_parcels WHERE name = ? LIMIT 1";
            let parcel =
                self.engine.store.read(move |tx| tx.one(sql, [name], |row| row.get::<_, Json<Parcel>>(0)));
            if let Some(Json(parcel)) = parcel.await? {
                self.hub.shelf.fetch(&self.engine.home.blobs(flow_id), &parcel).await?;
            }
        }
        Ok(())
    }

    /// `false` if another process has copied the ledger since it was at `mark`, perhaps in a later state.
    async fn copy_ledger(&self, id: String, mark: String, standing: Option<Standing>) -> Result<bool, Error> {
        let rows = self.hub.snapshot(standing.as_ref().map(|_| &id)).await?.rows;
        let copy = move |tx: &Tx| {
            if mark_of(tx, &id)? != mark {
                return Ok(false);
            }
            rows::write(tx, &state::<Rows>(tx, &id)?.unwrap_or_default().changes_to(&rows))?;
            let (mark, is_open) = standing.map_or_else(Default::default, |standing| {
                (standing.mark, standing.status == WorkflowExecutionStatus::Running)
            });
            let sql = "UPDATE temporal_sources SET mark = ?, is_open = ?, state_json = ? WHERE id = ?";
            tx.run(sql, (mark, is_open, Json(rows), id)).map(|_| true)
        };
        Ok(self.engine.store.write(copy).await?)
    }
}

fn mark_of(tx: &Tx, id: &str) -> Result<String, StoreError> {
    Ok(tx.one("SELECT mark FROM temporal_sources WHERE id = ?", [id], |row| row.get(0))?.unwrap_or_default())
}

/// Records a flow that Temporal has, unless it is on record.
pub(super) fn open(tx: &Tx, opening: &flow::Opening) -> Result<(), Error> {
    let flow_id = &opening.facts.flow_id;
    tx.run("INSERT OR IGNORE INTO temporal_sources (id, is_flow) VALUES (?, 1)", [flow_id])?;
    if journal::facts(tx, flow_id)?.is_none() {
        tx.run("UPDATE temporal_sources SET copied = 0 WHERE id = ?", [flow_id])?;
        remote::open(&tx.at(opening.start.at), &opening.facts, &opening.start)?;
    }
    Ok(())
}

/// Gives the stored outputs that its gates show.
fn copy_page(tx: &Tx, hub: &Hub, flow_id: &str, from: usize, page: &Page) -> Result<Vec<String>, Error> {
    page.opening.iter().try_for_each(|opening| open(tx, opening))?;
    let Some(facts) = journal::facts(tx, flow_id)? else { return Ok(Vec::new()) };
    let (copied, mut shown) = (copied(tx, flow_id)?, Vec::new());
    for entry in page.entries.iter().skip(copied.saturating_sub(from)) {
        for parcel in &entry.remarks.parcels {
            tx.run(
                "INSERT OR IGNORE INTO temporal_parcels VALUES (?, ?, ?)",
                (&parcel.name, flow_id, Json(parcel)),
            )?;
        }
        copy_entry(tx, &facts, entry)?;
        shown.extend(blobs_in(&entry.turn.asked));
    }
    let length = i64::try_from(copied.max(from + page.entries.len())).unwrap_or(i64::MAX);
    tx.run("UPDATE temporal_sources SET copied = ? WHERE id = ?", (length, flow_id))?;
    if page.phase != Phase::Going {
        expect(tx, &hub.scope_of_flow(&facts))?;
    }
    Ok(shown)
}

fn copy_entry(tx: &Tx, facts: &Facts, entry: &Entry) -> Result<(), Error> {
    if let Some(halt) = entry.copy(tx, facts)? {
        tx.run("UPDATE temporal_sources SET state_json = ? WHERE id = ?", (Json(halt), &facts.flow_id))?;
    }
    Ok(())
}

/// Ends the record of a flow whose workflow is gone.
fn write_off(tx: &Tx, flow_id: &str) -> Result<(), Error> {
    let flow = flows::find(tx, flow_id)
        .map_err(taskflow_runtime::Error::from)?
        .filter(|flow| !flow.status.is_final());
    let Some((flow, facts)) = flow.zip(journal::facts(tx, flow_id)?) else { return Ok(()) };
    let lost = |task: tasks::Task| (task.task_id, Ending::with_error(TaskStatus::Lost, CUT_OFF));
    let failed =
        Conclusion::Failed { step: flow.current_step.unwrap_or_default(), failure: Failure::fatal(CUT_OFF) };
    let turn = Turn {
        endings: tasks::active_in(tx, flow_id)?.into_iter().map(lost).collect(),
        stance: Some(Stance::Ended(
            flow.cancel_requested_at.is_none().then_some(failed),
            Progress::default(),
        )),
        ..Turn::default()
    };
    copy_entry(tx, &facts, &Entry { at: tx.now(), turn, ..Entry::default() })
}

fn expect(tx: &Tx, scope: &Scope) -> Result<(), StoreError> {
    let sql =
        "INSERT INTO temporal_sources (id, is_flow) VALUES (?, 0) ON CONFLICT DO UPDATE SET is_open = 1";
    scope.ids().try_for_each(|ledger| tx.run(sql, [ledger]).map(drop))
}

/// How many of the flow's entries the copy has.
fn copied(tx: &Tx, flow_id: &str) -> Result<usize, StoreError> {
    let sql = "SELECT copied FROM temporal_sources JOIN workflow_runs ON id = flow_id WHERE id = ?";
    Ok(tx.one(sql, [flow_id], |row| row.get::<_, u32>(0))?.unwrap_or(0) as usize)
}

fn state<T: serde::de::DeserializeOwned>(tx: &Tx, id: &str) -> Result<Option<T>, StoreError> {
    let sql = "SELECT state_json FROM temporal_sources WHERE id = ? AND state_json NOT NULL";
    tx.one(sql, [id], |row| row.get(0).map(|Json(state)| state))
}
