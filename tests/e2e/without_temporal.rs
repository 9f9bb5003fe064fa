//! A program built without the `temporal` feature.

use taskflow_testkit::refused_address;

use crate::sandbox::Sandbox;

#[test]
fn the_setting_is_refused_and_nothing_runs_here_instead() {
    let address = refused_address();
    let configured = Sandbox::new().config(format!("[temporal]\naddress = '{address}'"));
    for sandbox in [configured, Sandbox::new().env("TASKFLOW_TEMPORAL", address)] {
        sandbox.write("w.lobster", "steps: [{id: a, run: touch ran}]");
        for command in ["run w.lobster", "worker", "serve", "flow list"] {
            sandbox.run(command).exits(1).says("--features temporal");
        }
        assert!(!sandbox.path("ran").exists());
    }
}
