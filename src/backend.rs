//! Opens the backend that the environment and the configuration choose.

use std::ops::Deref;
use std::sync::Arc;

use taskflow_runtime::{Backend, Engine};

/// Closed when it is dropped.
pub struct Opened(Arc<dyn Backend>);

pub async fn open() -> anyhow::Result<Opened> {
    Ok(Opened(Arc::new(Engine::open()?)))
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
