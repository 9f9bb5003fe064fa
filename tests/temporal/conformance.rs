//! The cases in `tests/conformance`. A caller's environment never reaches a worker, so the worker is given it too.

use std::path::Path;

use taskflow_testkit::conformance;
use taskflow_testkit::sandbox::Sandbox;

use crate::queue::{Queue, start_worker};

fn check(file: &str) {
    // Keeps the server up between cases.
    let _server = Queue::new("");
    let join = |sandbox: Sandbox| {
        let root = sandbox.home().parent().unwrap().to_owned();
        Queue::new(&format!("shared = '{}'", root.display())).join(sandbox)
    };
    conformance::check(Path::new(file), join, |mut program| start_worker(program.arg("worker")));
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/", stringify!($topic), ".json"));
        }
    )*};
}

topics! {
    approval cli composition conditions corners errors files for_each input integrations llm parallel pipeline
    planning stdlib steps substitution template values
}
