//! This process's standard output.

use std::io::{self, Write};

use jiff::Timestamp;

use super::{Pending, Transport};
use crate::channels::render::Draft;
use crate::channels::{Part, SendError};

pub struct Stdout;

impl Transport for Stdout {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        Ok(vec![draft.text()])
    }

    fn send<'a>(&'a self, part: &'a Part, _: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let written = writeln!(io::stdout(), "{}", part.body);
            written
                .map(|()| None)
                .map_err(|cause| SendError::permanent(format_args!("cannot print it: {cause}")))
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async { Ok("printed".to_owned()) })
    }
}
