//! Standing in for Lobster.

mod conformance;
mod differences;
mod names;
mod pipelines;

use crate::sandbox::Sandbox;

fn workflow(text: &str) -> Sandbox {
    Sandbox::new().file("w.lobster", text)
}
