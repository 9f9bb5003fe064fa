//! A flow rebuilt from its chronicle, away from the workflow that drives it.
//!
//! An activity is told only the key of its request. Replay gives the rest, so history holds each result once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use taskflow_core::Tx;
use taskflow_lobster::machine::{Effect, Key, Machine, Need, Progress};
use taskflow_runtime::journal::History;
use taskflow_runtime::{Definition, Engine, remote};

use crate::Error;
use crate::flow::{Cue, Entry, Opening, Wanted};
use crate::hub::Hub;
use crate::rows::Rows;
use crate::shelf::Parcel;

pub struct Replica {
    pub opening: Arc<Opening>,
    pub entries: Vec<Arc<Entry>>,
    /// The letters that the flow's own steps have posted.
    pub mail: Rows,
    /// The names of its stored outputs.
    pub stored: HashSet<String>,
    unfetched: Vec<Parcel>,
    /// `None` if this version cannot read the workflow.
    machine: Option<Machine>,
    open: HashMap<Key, Need>,
    /// A store with the flow's records, and how many entries it has had.
    records: Option<(Engine, usize)>,
}

pub fn replay(
    opening: &Opening,
    entries: &[Arc<Entry>],
) -> Result<(Machine, Vec<Effect>), taskflow_runtime::Error> {
    let events = entries.iter().flat_map(|entry| entry.turn.events.iter().cloned()).collect();
    let history = History { facts: opening.facts.clone(), start: opening.start.clone(), events };
    Ok(history.replay(&Definition::compile(&opening.start.source)?))
}

impl Replica {
    /// The flow as it is now.
    pub async fn fetch(hub: &Hub, flow_id: &str) -> Result<Self, Error> {
        let page = hub.page(flow_id, Wanted { opening: true, from: 0 }).await?;
        let opening = page.opening.ok_or_else(|| Error::Temporal("a flow has no opening".into()))?;
        let mut here = Opening::clone(&opening);
        // A worker that lacks the folder in which the run was started uses its own.
        if let (false, Ok(own)) = (here.start.cwd.is_dir(), std::env::current_dir()) {
            here.start.cwd = own;
        }
        let (machine, effects) = replay(&here, &[]).ok().unzip();
        let mut replica = Self {
            opening,
            entries: Vec::new(),
            mail: Rows::default(),
            stored: HashSet::new(),
            unfetched: Vec::new(),
            machine,
            open: HashMap::new(),
            records: None,
        };
        replica.take_in(effects.unwrap_or_default());
        replica.extend(page.entries);
        if !page.is_last {
            replica.refresh(hub).await?;
        }
        Ok(replica)
    }

    pub async fn catch_up(&mut self, hub: &Hub, Cue { length, latest }: Cue) -> Result<(), Error> {
        match (self.entries.len() + latest.len()).checked_sub(length) {
            Some(known) => self.extend(latest.into_iter().skip(known)),
            None => self.refresh(hub).await?,
        }
        Ok(())
    }

    /// Brings the flow's stored outputs to `engine`'s machine.
    pub async fn fetch_outputs(&mut self, hub: &Hub, engine: &Engine) -> Result<(), Error> {
        let blobs = engine.home.blobs(&self.opening.facts.flow_id);
        while let Some(parcel) = self.unfetched.last() {
            hub.shelf.fetch(&blobs, parcel).await?;
            self.unfetched.pop();
        }
        Ok(())
    }

    /// `None` if the machine no longer wants it.
    pub fn need(&self, key: &str) -> Option<Need> {
        self.open.get(key).cloned()
    }

    pub fn progress(&self) -> Progress {
        self.machine.as_ref().map(Machine::progress).unwrap_or_default()
    }

    /// `engine` with a store that holds the flow's records as its first `length` entries leave them.
    pub async fn records(&mut self, engine: &Engine, length: usize) -> Result<Engine, Error> {
        let (scratch, had) = match self.records.take().filter(|(_, had)| *had <= length) {
            Some((scratch, had)) => (scratch, Some(had)),
            None => (engine.scratch(engine.home.clone(), engine.env.clone(), None)?, None),
        };
        let opening = Arc::clone(&self.opening);
        let entries: Vec<_> = self.entries.iter().take(length).skip(had.unwrap_or(0)).cloned().collect();
        let copy = move |tx: &Tx| {
            if had.is_none() {
                remote::open(&tx.at(opening.start.at), &opening.facts, &opening.start)?;
            }
            entries.iter().try_for_each(|entry| entry.copy(tx, &opening.facts).map(drop))
        };
        scratch.store.write(copy).await?;
        self.records = Some((scratch.clone(), length));
        Ok(scratch)
    }

    async fn refresh(&mut self, hub: &Hub) -> Result<(), Error> {
        loop {
            let wanted = Wanted { opening: false, from: self.entries.len() };
            let page = hub.page(&self.opening.facts.flow_id, wanted).await?;
            self.extend(page.entries);
            if page.is_last {
                return Ok(());
            }
        }
    }

    fn extend(&mut self, entries: impl IntoIterator<Item = Arc<Entry>>) {
        for entry in entries {
            self.mail.apply(&entry.remarks.mail);
            self.stored.extend(entry.remarks.parcels.iter().map(|parcel| parcel.name.clone()));
            self.unfetched.extend(entry.remarks.parcels.iter().cloned());
            for event in &entry.turn.events {
                self.open.remove(&event.key);
                let effects = self.machine.as_mut().map(|machine| machine.apply(event.clone()));
                self.take_in(effects.unwrap_or_default());
            }
            self.entries.push(entry);
        }
    }

    fn take_in(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Request(request) => drop(self.open.insert(request.key, request.need)),
                Effect::Abort(key) => drop(self.open.remove(&key)),
                Effect::Warn(_) | Effect::Conclude(_) => {}
            }
        }
    }
}
