//! The cases in `tests/conformance`, recorded from Lobster 2026.9.16.

use std::path::Path;

use taskflow_testkit::conformance;

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/", stringify!($topic), ".json");
            conformance::check(Path::new(file), |sandbox| sandbox, drop);
        }
    )*};
}

topics! {
    approval cli composition conditions corners errors files for_each input integrations llm parallel pipeline
    planning stdlib steps substitution template values
}
