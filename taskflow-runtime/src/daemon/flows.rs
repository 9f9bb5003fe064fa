//! The service that drives the daemon's flows, and any parked flow whose time has come.

use std::sync::Arc;

use jiff::Timestamp;
use taskflow_core::{Period, Tx};
use tokio::task::JoinSet;

use crate::backend::Unattended;
use crate::driver::{self, Patience};
use crate::{Engine, Error, claims};

/// Between tries after a fault such as a full disk.
const PAUSE: Period = Period::seconds(5);
/// Between looks for flows whose driver died, and in case a wake-up died with its sender.
const PATROL: Period = Period::seconds(30);

pub(super) async fn serve(engine: Engine) {
    let (mut wakeups, mut running) = (engine.wakeups(), JoinSet::new());
    let mut next_patrol = Timestamp::MIN;
    while !engine.closing.is_cancelled() {
        let now = engine.clock.now();
        let patrol = next_patrol <= now || next_patrol > PATROL.after(now);
        if patrol {
            next_patrol = PATROL.after(now);
        }
        let alarm = take_up(&engine, &mut running, patrol).await.unwrap_or_else(|error| {
            tracing::error!("cannot take up flows: {error}");
            Some(PAUSE.after(now))
        });
        tokio::select! {
            _ = wakeups.changed() => {}
            Some(_) = running.join_next() => while running.try_join_next().is_some() {},
            () = engine.clock.sleep_until(alarm.map_or(next_patrol, |alarm| alarm.min(next_patrol))) => {}
            () = engine.closing.cancelled() => {}
        }
    }
    while running.join_next().await.is_some() {}
}

/// Starts on the flows that are due, and says when the next one is if there is room for it.
async fn take_up(
    engine: &Engine,
    running: &mut JoinSet<()>,
    patrol: bool,
) -> Result<Option<Timestamp>, Error> {
    let (me, home) = (engine.process_name().await?, engine.home.clone());
    let room = (engine.config.daemon.max_flows.get() as usize).saturating_sub(running.len());
    let claim = move |tx: &Tx| {
        if patrol {
            claims::release_abandoned(tx, &home)?;
        }
        Ok::<_, Error>((
            claims::take_due(tx, &me, u32::try_from(room).unwrap_or(u32::MAX))?,
            claims::next_due(tx)?,
        ))
    };
    let (flows, next) = engine.store.write(claim).await?;
    let has_room = flows.len() < room;
    for flow_id in flows {
        running.spawn(persevere(engine.clone(), flow_id));
    }
    Ok(next.filter(|_| has_room))
}

async fn persevere(engine: Engine, flow_id: String) {
    while let Err(error) = driver::drive(&engine, &flow_id, Arc::new(Unattended), Patience::Daemon).await {
        tracing::error!(flow = flow_id, "{error}; trying again in {PAUSE}");
        if engine.closing.run_until_cancelled(engine.clock.sleep(PAUSE.0)).await.is_none() {
            return;
        }
    }
}
