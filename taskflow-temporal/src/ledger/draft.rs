//! Changing ledgers: the runtime's own code runs on their rows in a scratch store, and the difference is committed.

use std::time::Duration;

use taskflow_core::{Tx, id};
use taskflow_runtime::{Engine, Facts};
use taskflow_session::SessionId;
use temporalio_client::errors::{WorkflowUpdateError, WorkflowUpdateWithStartError};
use temporalio_client::{WorkflowIdConflictPolicy, WorkflowQueryOptions, WorkflowUpdateWithStartOptions};

use super::{Author, Commit, Ledger, STALE, Snapshot};
use crate::Error;
use crate::hub::Hub;
use crate::rows::{Change, MAIL, Rows, SESSION, SUBJECT};

/// Temporal's ids have room for about this much besides the queue's name.
const LONGEST_NAME: usize = 200;
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// The ledgers that a change may read and write, by workflow id.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub session: Option<String>,
    /// That of a job, or of a workflow file that is run by hand.
    pub subject: Option<String>,
}

/// What a change did, and is yet to be committed.
pub struct Draft {
    pub scope: Scope,
    session: Commit,
    pub subject: Commit,
    /// To the letters that the scratch store held beforehand, which are a flow's own.
    pub mail: Vec<Change>,
}

impl Scope {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.session.iter().chain(&self.subject)
    }
}

impl Hub {
    pub fn scope_of_session(&self, session: &SessionId) -> Scope {
        Scope { session: Some(self.ledger_id("session", session.as_str())), subject: None }
    }

    pub fn scope_of_job(&self, job_id: &str) -> Scope {
        Scope { session: None, subject: Some(self.ledger_id("subject", job_id)) }
    }

    pub fn scope_of_flow(&self, facts: &Facts) -> Scope {
        let session = facts.session.id().and_then(|session| self.scope_of_session(session).session);
        Scope { session, ..self.scope_of_job(&facts.audience.subject) }
    }

    fn ledger_id(&self, kind: &str, name: &str) -> String {
        let name = if name.len() > LONGEST_NAME { id::digest(name) } else { name.into() };
        format!("{}/{kind}/{name}", self.config.task_queue)
    }

    /// That of a ledger which does not exist is empty.
    pub async fn snapshot(&self, ledger: Option<&String>) -> Result<Snapshot, Error> {
        let Some(ledger) = ledger else { return Ok(Snapshot::default()) };
        let ledger = self.client.get_workflow_handle::<Ledger>(ledger);
        Ok(self
            .query(ledger.query(Ledger::snapshot, (), WorkflowQueryOptions::default()))
            .await?
            .unwrap_or_default())
    }

    /// Runs `change` until it is committed on the latest rows. Also gives the [`Draft::mail`].
    pub async fn transact<T: Send + 'static>(
        &self,
        scratch: &Engine,
        scope: &Scope,
        ticket: &str,
        change: impl FnOnce(&Tx, &Engine) -> Result<T, taskflow_runtime::Error> + Clone + Send + 'static,
    ) -> Result<(T, Vec<Change>), Error> {
        let mut pause = Duration::from_millis(10);
        loop {
            let (value, mut draft) = self.draft(scratch, scope, ticket, change.clone()).await?;
            let mail = std::mem::take(&mut draft.mail);
            if self.commit_draft(draft).await? {
                return Ok((value, mail));
            }
            tokio::time::sleep(pause.mul_f64(fastrand::f64())).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Runs `change` on the ledgers' rows, and leaves `scratch` as it was.
    pub async fn draft<T: Send + 'static>(
        &self,
        scratch: &Engine,
        scope: &Scope,
        ticket: &str,
        change: impl FnOnce(&Tx, &Engine) -> Result<T, taskflow_runtime::Error> + Send + 'static,
    ) -> Result<(T, Draft), Error> {
        let (session, subject) =
            tokio::try_join!(self.snapshot(scope.session.as_ref()), self.snapshot(scope.subject.as_ref()))?;
        let (engine, scope, ticket, hub) = (scratch.clone(), scope.clone(), ticket.to_owned(), self.clone());
        let rehearse = move |tx: &Tx| {
            tx.run("SAVEPOINT draft", [])?;
            let own_before = Rows::read(tx, &[MAIL])?;
            scope.subject.iter().try_for_each(|ledger| number_runs_apart(tx, ledger))?;
            session.rows.write(tx)?;
            subject.rows.write(tx)?;
            let value = change(tx, &engine)?;
            let (session_after, mut subject_after) =
                (Rows::read(tx, &[SESSION])?, Rows::read(tx, &[MAIL, SUBJECT])?);
            tx.run("ROLLBACK TO draft", [])?;

            let mail = own_before.changes_to(&subject_after.split_off_mail(&own_before));
            hub.shelf.require_room("the session", &session_after)?;
            hub.shelf.require_room("the record of slots, alerts and notices", &subject_after)?;
            let (session, subject) =
                (session.commit(&session_after, &ticket), subject.commit(&subject_after, &ticket));
            Ok((value, Draft { scope, session, subject, mail }))
        };
        scratch.store.write(rehearse).await
    }

    /// `false` if a ledger has changed since the draft was made.
    pub async fn commit_draft(&self, Draft { scope, session, subject, .. }: Draft) -> Result<bool, Error> {
        for (ledger, commit) in [(scope.session, session), (scope.subject, subject)] {
            if let Some(ledger) = ledger
                && !self.commit(&ledger, commit).await?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `false` if the commit's basis is stale. The first commit starts the ledger.
    pub async fn commit(&self, ledger: &str, commit: Commit) -> Result<bool, Error> {
        if commit.changes.is_empty() {
            return Ok(true);
        }
        let queue = &self.config.task_queue;
        let options =
            WorkflowUpdateWithStartOptions::new(queue, ledger, WorkflowIdConflictPolicy::UseExisting).build();
        let empty = Ledger { lost_after: self.config.lost_after, ..Ledger::default() };
        let call = self.client.execute_update_with_start_workflow(
            Ledger::run,
            empty,
            Ledger::commit,
            commit,
            options,
        );
        match self.answer(call).await? {
            Ok(()) => Ok(true),
            Err(WorkflowUpdateWithStartError::Update(WorkflowUpdateError::Failed(refusal)))
                if refusal.message.contains(STALE) =>
            {
                Ok(false)
            }
            Err(error) => Err(Error::temporal(error)),
        }
    }
}

impl Snapshot {
    /// What takes the ledger from here to `rows`.
    pub fn commit(&self, rows: &Rows, ticket: &str) -> Commit {
        Commit {
            ticket: ticket.into(),
            basis: Some(self.version.clone()),
            changes: self.rows.changes_to(rows),
            starts: Vec::new(),
            author: Author::Outsider,
        }
    }
}

/// Each job numbers its runs from a base of its own, so that one store can hold the copies of all.
fn number_runs_apart(tx: &Tx, ledger: &str) -> Result<(), Error> {
    let base = i64::from_str_radix(&id::digest(ledger).split_off(57), 16).unwrap_or_default() << 24;
    tx.run("INSERT INTO sqlite_sequence VALUES ('cron_runs', ?)", [base])?;
    Ok(())
}
