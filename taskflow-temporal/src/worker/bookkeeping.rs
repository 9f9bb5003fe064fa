//! What follows from a flow's fortunes for its slot, its session and those who hear of it.

use std::sync::Arc;

use jiff::Timestamp;
use taskflow_core::store::sql::Millis;
use taskflow_core::{Period, StoreError, Tx, id};
use taskflow_delivery::outbox;
use taskflow_runtime::remote::{self, Stance};
use taskflow_runtime::{Engine, memory};

use super::Activities;
use crate::Error;
use crate::flow::{Carried, Cue, Opening, Remarks};
use crate::ledger::{Author, Commit, Scope};
use crate::rows::{MAIL, Rows, SUBJECT};

/// A ledger has to fit one payload, so it keeps only the latest of the notices that have been sent.
const NOTICES_KEPT: u32 = 20;
/// For a letter that this worker could not try, and another may.
const SHORTEST_WAIT: Period = Period::seconds(2);

impl Activities {
    pub(super) async fn settle_entry(&self, flow_id: &str, cue: Cue) -> Result<Remarks, Error> {
        let index = cue.length.saturating_sub(1);
        let mut replica = self.replica(flow_id, cue).await?;
        let entry = replica.entries.get(index).cloned().ok_or_else(|| Error::refused("no such entry"))?;
        let (opening, mut turn) = (Arc::clone(&replica.opening), entry.turn.clone());
        let has_ended = matches!(turn.stance, Some(Stance::Ended(..)));
        if let Some(Stance::Ended(_, progress)) = &mut turn.stance {
            *progress = replica.progress();
        }
        let (scratch, scope) =
            (replica.records(&self.engine, index).await?, self.hub.scope_of_flow(&opening.facts));
        drop(replica);

        // Its letters are the flow's own, and so must be there before the ledgers' are loaded.
        let (facts, prepared) = (opening.facts.clone(), Arc::clone(&entry));
        scratch.store.write(move |tx| prepared.prepare(tx, &facts)).await?;
        let settle =
            move |tx: &Tx, engine: &Engine| remote::settle(&tx.at(entry.at), engine, &opening.facts, turn);
        let remarks = match self.hub.transact(&scratch, &scope, &format!("{flow_id}/{index}"), settle).await {
            Ok(((), mail)) => Remarks { mail, ..Remarks::default() },
            Err(error @ Error::TooLarge(_)) => {
                tracing::error!(flow = flow_id, "{error}");
                Remarks::warning(format_args!("its session, slot and notices are not up to date: {error}"))
            }
            Err(error) => return Err(error),
        };
        if has_ended {
            self.forget(flow_id);
        }
        Ok(remarks)
    }

    pub(super) async fn start_run(&self, opening: Opening) -> Result<(), Error> {
        let scope = Scope { subject: None, ..self.hub.scope_of_flow(&opening.facts) };
        let brief = move |tx: &Tx, _: &Engine| {
            let mut opening = opening;
            memory::brief(tx, &opening.facts, &mut opening.start)?;
            Ok(opening)
        };
        let (opening, _) = self.hub.draft(&self.engine, &scope, "", brief).await?;
        self.hub.start(Carried::new(opening, Vec::new())).await.map(drop)
    }

    pub(super) async fn send_letters(&self, ledger: &str) -> Result<Option<Timestamp>, Error> {
        let (engine, before) = (self.scratch(None)?, self.hub.snapshot(Some(&ledger.to_owned())).await?);
        let rows = before.rows.clone();
        engine.store.write(move |tx| rows.write(tx)).await?;
        remote::send_letters(&engine).await?;

        let (after, due) = engine.store.write(tidy_up).await?;
        let commit = Commit { basis: None, author: Author::Post, ..before.commit(&after, &id::new()) };
        self.hub.commit(ledger, commit).await?;
        Ok(due.map(|due| due.max(SHORTEST_WAIT.after(engine.clock.now()))))
    }
}

/// Gives the ledger's rows, and when the next letter is due.
fn tidy_up(tx: &Tx) -> Result<(Rows, Option<Timestamp>), StoreError> {
    let sql = "SELECT created_at FROM letters ORDER BY seq DESC LIMIT 1 OFFSET ?";
    if let Some(Millis(oldest_kept)) = tx.one(sql, [NOTICES_KEPT], |row| row.get(0))? {
        outbox::prune(tx, oldest_kept)?;
    }
    let due = tx.one("SELECT min(due_at) FROM deliveries WHERE queued", [], |row| row.get(0))?;
    Ok((Rows::read(tx, &[MAIL, SUBJECT])?, due.flatten().map(|Millis(due)| due)))
}
