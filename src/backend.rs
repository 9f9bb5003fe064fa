//! Opens the backend that the environment and the configuration choose.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use taskflow_core::Env;
use taskflow_runtime::{Backend, Definition, Engine};

/// Closed when it is dropped.
pub struct Opened(Arc<dyn Backend>);

pub async fn open() -> Result<Opened> {
    let engine = Engine::open()?;
    Ok(Opened(if engine.is_remote() { temporal::connect(engine).await? } else { Arc::new(engine) }))
}

/// A pipeline that a step's command runs is part of that step: it needs the step's environment, and its text
/// may hold a secret. So it never goes to Temporal.
pub async fn open_for(definition: &Definition) -> Result<Opened> {
    if definition.is_pipeline() && Env::default().get("TASKFLOW_FLOW_ID").is_some() {
        return Ok(Opened(Arc::new(Engine::open_local()?)));
    }
    open().await
}

/// For a `command` that works only on this machine's own records.
pub fn open_own(command: &str) -> Result<Opened> {
    let engine = Engine::open()?;
    engine.require_own_records(&format!("`taskflow {command}`"))?;
    Ok(Opened(Arc::new(engine)))
}

#[cfg(feature = "temporal")]
pub mod temporal {
    use super::{Arc, Backend, Engine, Result};

    pub async fn connect(engine: Engine) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Box::pin(taskflow_temporal::Temporal::connect(engine)).await?))
    }

    pub async fn serve(engine: &Engine, stop: impl Future<Output = ()>) -> Result<()> {
        Ok(Box::pin(taskflow_temporal::serve(engine, stop)).await?)
    }
}

/// Running here what was meant for Temporal could send a briefing twice.
#[cfg(not(feature = "temporal"))]
pub mod temporal {
    use std::future::{Ready, ready};

    use super::{Arc, Backend, Engine, Result};

    pub fn connect(_: Engine) -> Ready<Result<Arc<dyn Backend>>> {
        refuse()
    }

    pub fn serve(_: &Engine, _stop: impl Future<Output = ()>) -> Ready<Result<()>> {
        refuse()
    }

    fn refuse<T>() -> Ready<Result<T>> {
        ready(Err(anyhow::anyhow!(
            "this taskflow was built without Temporal; build it with `--features temporal`, or unset \
             TASKFLOW_TEMPORAL and `address` under `[temporal]`"
        )))
    }
}

impl Deref for Opened {
    type Target = Arc<dyn Backend>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.engine().close();
    }
}
