//! Meeting one of the machine's requests, with the runtime's own code.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use taskflow_core::{Failure, Store, StoreError, Tx, id};
use taskflow_lobster::machine::{Answer, Need, Work};
use taskflow_lobster::workflow::Action;
use taskflow_runtime::backend::{Happening, Observer};
use taskflow_runtime::perform::{self, Assignment};
use taskflow_runtime::remote::Publish;
use taskflow_runtime::{Engine, Facts};
use temporalio_client::{ActivityIdentifier, RpcOptions};
use temporalio_sdk::activities::ActivityContext;
use tokio_util::sync::CancellationToken;

use super::{Activities, veil, workflow_id};
use crate::flow::{Done, Order, Remarks, Said};
use crate::hub::Hub;
use crate::ledger::{Commit, Snapshot};
use crate::rows::{MAIL, Rows, SESSION};
use crate::shelf::blobs_in;
use crate::{Error, refusals};

/// Between tries of a call that Temporal did not answer.
const PAUSE: Duration = Duration::from_secs(1);
/// The end of a step's log that is kept. Its output is kept whole.
const LOG_BYTES: usize = 8192;

impl Activities {
    pub(super) async fn meet(&self, ctx: &ActivityContext, order: Order) -> Result<Done, Error> {
        let (flow_id, blobs) = (workflow_id(ctx), self.engine.home.blobs(workflow_id(ctx)));
        let _files = self.slot_for(flow_id);
        let (need, facts, mail) = {
            let replica = insist(ctx, || self.replica(flow_id, order.cue.clone())).await?;
            let need =
                replica.need(&order.key).ok_or_else(|| Error::refused("the flow no longer wants it"))?;
            (need, replica.opening.facts.clone(), replica.mail.clone())
        };
        let masker = self.engine.masker(&facts.secrets, &self.engine.env);
        let computed = |answer| Done { answer, ending: None, remarks: Remarks::default() };
        let mut done = match need.clone() {
            Need::Perform(work) => self.work(ctx, &order, &Arc::new(facts), &mail, *work).await?,
            Need::Evaluate(query) => {
                let blobs = blobs.clone();
                computed(tokio::task::spawn_blocking(|| query.answer(blobs)).await.map_err(Error::refused)?)
            }
            Need::Load(path) => computed(perform::load(&path)),
            _ => return Err(Error::refused("the request is not for a worker")),
        };

        let mut new = blobs_in(&done.answer);
        if let (false, Some(replica)) = (new.is_empty(), &*self.slot_for(flow_id).lock().await) {
            new.retain(|name| !replica.stored.contains(name) && blobs.folder().join(name).is_file());
        }
        tokio::task::block_in_place(|| veil::hide_secrets(&mut done, &order.key, &blobs, &new, &masker))?;
        for name in new {
            match self.hub.shelf.send(&blobs, name).await {
                Ok(parcel) => done.remarks.parcels.push(parcel),
                Err(error @ Error::TooLarge(_)) => return Ok(Done::failed(&need, Failure::fatal(error))),
                Err(error) => return Err(error),
            }
        }
        Ok(self.fit(done, &need))
    }

    /// What has been done stays done, even if its receipts cannot be kept.
    fn fit(&self, mut done: Done, need: &Need) -> Done {
        if !done.remarks.mail.is_empty() && !self.hub.shelf.has_room_for(&done) {
            done.remarks.mail.clear();
            done.remarks.add(Remarks::warning(Error::TooLarge("the record of this delivery".into())));
        }
        match self.hub.shelf.require_room("the step's result", &done) {
            Ok(()) => done,
            Err(error) => Done::failed(need, Failure::fatal(error)),
        }
    }

    async fn work(
        &self,
        ctx: &ActivityContext,
        order: &Order,
        facts: &Arc<Facts>,
        mail: &Rows,
        work: Work,
    ) -> Result<Done, Error> {
        let scope = work.scope.clone().with_blobs(self.engine.home.blobs(&facts.flow_id));
        if let Err(problem) = refusals::check_step(&self.engine.config, &work.step, &scope) {
            return Ok(Done::failed(&Need::Perform(work.into()), Failure::fatal(problem)));
        }
        if let Action::Shell(_) = work.step.action {
            return self.carry_out(ctx, order, facts, self.engine.clone(), work).await;
        }
        loop {
            let ledger = self.hub.scope_of_flow(facts).session;
            let snapshot = insist(ctx, || self.hub.snapshot(ledger.as_ref())).await?;
            let (session_rows, own_mail) = (snapshot.rows.clone(), mail.clone());
            let session = Arc::new(Session {
                hub: self.hub.clone(),
                ledger,
                known: snapshot.into(),
                is_stale: false.into(),
            });
            let engine = self.scratch(Some(Arc::clone(&session).publisher()))?;
            engine.store.write(move |tx| session_rows.write(tx).and_then(|()| own_mail.write(tx))).await?;

            let mut done = self.carry_out(ctx, order, facts, engine.clone(), work.clone()).await?;
            // Nothing was sent: another run had changed the session before this one could claim its stories.
            if session.is_stale.load(Ordering::Relaxed) {
                continue;
            }
            done.remarks.mail = mail.changes_to(&engine.store.read(|tx| Rows::read(tx, &[MAIL])).await?);
            if let Err(error) = insist(ctx, || session.save(&engine.store, false)).await {
                done.remarks.add(Remarks::warning(format_args!("the session may forget this step: {error}")));
            }
            return Ok(done);
        }
    }

    async fn carry_out(
        &self,
        ctx: &ActivityContext,
        order: &Order,
        facts: &Arc<Facts>,
        engine: Engine,
        work: Work,
    ) -> Result<Done, Error> {
        // Once Temporal has this, a lost worker may have begun. It is refused if the step has gone to another.
        let token = ActivityIdentifier::from_task_token(ctx.info().task_token.clone().into());
        let activity = self.hub.client.get_async_activity_handle(token);
        let begun = activity.heartbeat(Some(true), RpcOptions::default()).await.map_err(Error::temporal)?;

        let (stop, listener) = (CancellationToken::new(), Arc::new(Listener::default()));
        if begun.cancel_requested {
            stop.cancel();
        }
        let assignment = Assignment {
            masker: engine.masker(&facts.secrets, &engine.env),
            engine,
            facts: Arc::clone(facts),
            observer: listener.clone(),
            key: order.key.clone(),
            task_id: order.task_id.clone().unwrap_or_default(),
            recovering: None,
            stop: stop.clone(),
        };
        let mut performed = Box::pin(assignment.perform(work));
        let (report, mut ending) = tokio::select! {
            performed = &mut performed => performed,
            () = ctx.cancelled() => {
                stop.cancel();
                performed.await
            }
        };
        if let Some(log) = &mut ending.log {
            log.drain(..log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES)));
        }
        let said = std::mem::take(&mut *listener.0.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Done {
            answer: Answer::Performed(report.into()),
            ending: Some(ending),
            remarks: Remarks { said, ..Remarks::default() },
        })
    }
}

/// Tries `call` until Temporal answers it, or the activity is cancelled.
async fn insist<T, Call>(ctx: &ActivityContext, call: impl Fn() -> Call) -> Result<T, Error>
where
    Call: Future<Output = Result<T, Error>>,
{
    loop {
        match call().await {
            Err(error @ (Error::NoWorker(_) | Error::Temporal(_))) if !ctx.is_cancelled() => {
                tracing::warn!("{error}");
            }
            outcome => return outcome,
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// The session of a step under way.
struct Session {
    hub: Hub,
    ledger: Option<String>,
    /// What the ledger is known to hold.
    known: tokio::sync::Mutex<Snapshot>,
    is_stale: AtomicBool,
}

impl Session {
    /// Commits what `store` holds of the session. Unless it `is_claim`, changes by others are no obstacle.
    async fn save(&self, store: &Store, is_claim: bool) -> Result<(), Error> {
        let Some(ledger) = &self.ledger else { return Ok(()) };
        let (rows, mut known) =
            (store.read(|tx: &Tx| Rows::read(tx, &[SESSION])).await?, self.known.lock().await);
        self.hub.shelf.require_room("the session", &rows)?;
        let commit = known.commit(&rows, &id::new());
        let version = commit.ticket.clone();
        if !self.hub.commit(ledger, Commit { basis: commit.basis.filter(|_| is_claim), ..commit }).await? {
            self.is_stale.store(true, Ordering::Relaxed);
            return Err(Error::refused("the session has changed"));
        }
        *known = Snapshot { rows, version };
        Ok(())
    }

    fn publisher(self: Arc<Self>) -> Publish {
        Box::new(move |store| {
            let session = Arc::clone(&self);
            async move {
                session.save(&store, true).await.map_err(|error| StoreError::Elsewhere(error.to_string()))
            }
            .boxed()
        })
    }
}

#[derive(Default)]
struct Listener(Mutex<Vec<Said>>);

impl Observer for Listener {
    fn observe(&self, happening: Happening) {
        let said = match happening {
            // The chronicle has that already.
            Happening::Started { .. } => return,
            Happening::Finished { step, kind, status, elapsed, summary } => {
                Said::Finished { step, kind: kind.into(), status, elapsed, summary }
            }
            Happening::Warned(warning) => Said::Warned(warning),
            Happening::Printed(text) => Said::Printed(text),
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(said);
    }
}
