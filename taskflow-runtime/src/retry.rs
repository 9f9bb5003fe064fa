//! `flow retry`: going on with a flow that stopped short.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use taskflow_core::Tx;
use taskflow_core::flows::{self, FlowStatus};
use taskflow_core::id::{self, short};
use taskflow_lobster::machine::{Answer, Conclusion, Effect, Need, Release, Request, Start};

use crate::backend::{Backend, Caller, Onward};
use crate::definition::PREFLIGHT_STEP;
use crate::embedded::require_unfinished_workflow;
use crate::journal::{self, History};
use crate::{Definition, Engine, Error, Facts, Launch, claims, inbox};

pub(crate) async fn retry(
    engine: &Engine,
    flow_id: String,
    release: Release,
    caller: Caller,
) -> Result<Onward, Error> {
    let id = flow_id.clone();
    let read = move |tx: &Tx| {
        require_unretried(tx, &id)?;
        Ok::<_, Error>((flows::get(tx, &id)?, journal::read(tx, &id)?))
    };
    let (flow, history) = engine.store.read(read).await?;
    let definition = engine.compile(&history.start.source)?;
    if flow.status == FlowStatus::Failed {
        let launch =
            Launch { detached: caller == Caller::Leaves, ..successor(engine, history, definition, release) };
        let (old, new) = (engine.home.blobs(&flow_id), engine.home.blobs(&launch.facts.flow_id));
        share_files(old.folder(), new.folder()).map_err(Error::io("link to", old.folder()))?;
        return engine.start(launch).await;
    }

    let holds = history.replay(&definition).1.into_iter().filter_map(|effect| match effect {
        Effect::Request(Request { key, step, need: Need::Hold(_) }) => Some((key, step)),
        _ => None,
    });
    let (mut holds, here) = (holds.collect::<Vec<_>>(), engine.clone());
    // A step can be held while other branches still work. Nobody has been asked about it yet.
    if flow.status != FlowStatus::Blocked
        || holds.iter().all(|(_, step)| flow.current_step.as_ref() != Some(step))
    {
        holds.clear();
    }
    let release_holds = move |tx: &Tx| {
        let claim = require_unfinished_workflow(tx, &flow_id)?;
        if holds.is_empty() && claim.live_driver(&here.home).is_some() {
            let flow = short(&flow_id);
            return Err(Error::refused(format_args!(
                "flow {flow} is under way in another process, and needs no retry"
            )));
        }
        for (key, _) in &holds {
            inbox::post(tx, &flow_id, key, &Answer::Released(release))?;
        }
        if caller == Caller::Stays && !here.daemon_is_up() {
            claims::attach(tx, &flow_id)?;
        }
        Ok((flow_id, ()))
    };
    Ok(engine.nudge(caller, release_holds).await?.0)
}

pub fn require_unretried(tx: &Tx, flow_id: &str) -> Result<(), Error> {
    let Some(successor) = journal::retried_as(tx, flow_id)? else { return Ok(()) };
    let (flow, successor) = (short(flow_id), short(&successor));
    Err(Error::refused(format_args!(
        "flow {flow} was already retried, as flow {successor}; look at that one"
    )))
}

/// A new flow that does only what the failed one left undone.
pub fn successor(engine: &Engine, failed: History, definition: Arc<Definition>, release: Release) -> Launch {
    let facts =
        Facts { flow_id: id::new(), retry_of: Some(failed.facts.flow_id.clone()), ..failed.facts.clone() };
    let start = failed.start.clone();
    let (machine, effects) = failed.replay(&definition);
    let mut reuse = machine.progress();
    // The world may have changed since, and the checks are cheap.
    reuse.finished.remove(PREFLIGHT_STEP);
    if let (Release::Skip, Some(Effect::Conclude(Conclusion::Failed { step, .. }))) =
        (release, effects.last())
    {
        reuse.waived.insert(step.clone());
    }
    Launch { definition, facts, start: Start { at: engine.clock.now(), reuse, ..start }, detached: false }
}

/// Hard links, so that either flow can be pruned without the other.
fn share_files(from: &Path, to: &Path) -> io::Result<()> {
    if !from.exists() {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::hard_link(entry.path(), to.join(entry.file_name()))?;
        }
    }
    fs::File::open(to)?.sync_all()
}
