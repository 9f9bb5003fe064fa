//! A stand-in for every channel, for testing a workflow.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::{Pending, Transport};
use crate::channels::render::Draft;
use crate::channels::{Destination, Part, SendError};

/// Keeps what would have been sent. Clones share one record.
#[derive(Debug, Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<Recorded>>>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recorded {
    pub to: Destination,
    /// Without any channel's markup, unless an HTML template made it.
    pub text: String,
}

struct Recording {
    recorder: Recorder,
    to: Destination,
}

impl Recorder {
    pub fn keep(&self, to: Destination, text: String) {
        self.record().push(Recorded { to, text });
    }

    pub fn take(&self) -> Vec<Recorded> {
        std::mem::take(&mut self.record())
    }

    pub(in crate::channels) fn transport(&self, to: &Destination) -> Box<dyn Transport> {
        Box::new(Recording { recorder: self.clone(), to: to.clone() })
    }

    fn record(&self) -> MutexGuard<'_, Vec<Recorded>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for Recording {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        Ok(vec![draft.page.clone().unwrap_or_else(|| draft.text())])
    }

    fn send<'a>(&'a self, part: &'a Part, _: Timestamp) -> Pending<'a, Option<String>> {
        self.recorder.keep(self.to.clone(), part.body.clone());
        Box::pin(async { Ok(None) })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async { Ok("recorded".to_owned()) })
    }
}
