//! Changing jobs. The file is read here, and goes into the job's ledger for any worker to run.

use taskflow_core::{Tx, id};
use taskflow_cron::jobs;
use taskflow_runtime::jobs::{Changed, FileChange, JobChange, remote};
use taskflow_runtime::{Backend, Engine, Error};

use super::Temporal;
use crate::ledger::Scope;
use crate::refusals;

impl Temporal {
    pub(super) async fn apply_job_change(&self, change: JobChange) -> Result<Changed, Error> {
        let existing = match &change {
            JobChange::Update { id, .. } | JobChange::Enable { id, .. } | JobChange::Remove { id } => {
                Some(id.clone())
            }
            JobChange::Declare { spec, .. } if let Some(key) = spec.declaration_key.clone() => {
                self.records().await?.read(move |tx| jobs::declared(tx, &key)).await?.map(|job| job.id)
            }
            JobChange::Declare { .. } => None,
        };
        let is_new_spec = matches!(change, JobChange::Declare { .. } | JobChange::Update { .. });
        let apply = move |tx: &Tx, engine: &Engine| {
            let changed = change.apply(tx, engine)?;
            if is_new_spec {
                vet(tx, engine, &changed.job.id)?;
            }
            Ok(changed)
        };
        if let Some(job_id) = existing {
            return self.change(self.hub.scope_of_job(&job_id), apply).await;
        }
        let (changed, mut draft) =
            self.hub.draft(&self.scratch()?, &Scope::default(), &id::new(), apply).await?;
        draft.scope = self.hub.scope_of_job(&changed.job.id);
        self.hub.commit_draft(draft).await?;
        self.expect(self.hub.scope_of_job(&changed.job.id)).await?;
        Ok(changed)
    }

    /// A file that Temporal cannot run counts as broken.
    pub(super) async fn apply_file_change(&self, change: FileChange) -> Result<(), Error> {
        let scope = self.hub.scope_of_job(&change.job_id());
        let store = move |tx: &Tx, engine: &Engine| {
            tx.run("SAVEPOINT file", [])?;
            change.clone().store(tx, engine)?;
            let Err(refusal) = vet(tx, engine, &change.job_id()) else { return Ok(()) };
            tx.run("ROLLBACK TO file", [])?;
            change.refused(refusal.to_string()).store(tx, engine)
        };
        self.change(scope, store).await
    }
}

fn vet(tx: &Tx, engine: &Engine, job_id: &str) -> Result<(), Error> {
    let preview = remote::preview(tx, engine, job_id)?;
    preview.map_or(Ok(()), |(job, launch)| refusals::check_job(&engine.config, &job, launch.as_ref()))
}
