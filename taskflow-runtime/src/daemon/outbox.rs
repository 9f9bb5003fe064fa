//! The service that sends queued letters: alerts, requests for approval and other notices.

use futures_util::stream;
use taskflow_core::Period;

use crate::Engine;
use crate::backend::{Happening, Observer, Unattended};

/// Between tries after a fault such as a full disk.
const PAUSE: Period = Period::seconds(5);
/// Between looks for letters whose wake-up died with its sender.
const PATROL: Period = Period::seconds(30);

pub(super) async fn serve(engine: Engine) {
    let print = |text: &str| Unattended.observe(Happening::Printed(text.to_owned()));
    while !engine.closing.is_cancelled() {
        let wakeups = stream::unfold(engine.wakeups(), |mut wakeups| async {
            tokio::select! {
                () = engine.closing.cancelled() => None,
                _ = wakeups.changed() => Some(((), wakeups)),
                () = engine.clock.sleep(PATROL.0) => Some(((), wakeups)),
            }
        });
        if let Err(error) = engine.post(&engine.env, &print).serve(wakeups).await {
            tracing::error!("cannot send what is in the outbox: {error}; trying again in {PAUSE}");
            engine.closing.run_until_cancelled(engine.clock.sleep(PAUSE.0)).await;
        }
    }
}
