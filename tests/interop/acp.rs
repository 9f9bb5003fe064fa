//! The example agent of the Agent Client Protocol's TypeScript SDK. It reads a file, then asks to edit one.

use serde_json::json;

use crate::sandbox::{Sandbox, eventually};

const SPAWN: &str = "tasks spawn --acp acp-example-agent --message 'Tidy the configuration'";

#[test]
fn a_request_for_permission_is_denied_unless_its_kind_is_allowed() {
    let sandbox = Sandbox::new();
    let [unasked, other_kind, allowed] = ["", "--allow read,execute", "--allow edit"]
        .map(|flags| sandbox.spawn(&format!("{SPAWN} --wait {flags}")));

    for denied in [unasked, other_kind] {
        denied.wait().ok().prints("[denied] Modifying").prints("I'll skip the configuration update");
    }
    allowed.wait().ok().prints("[allowed] Modifying").prints("The changes have been applied");
    assert_eq!(sandbox.json("tasks list --runtime acp --status succeeded --json")["count"], 3);
}

#[test]
fn a_cancel_stops_the_agent_in_mid_turn() {
    let sandbox = Sandbox::new();
    let id = sandbox.run(SPAWN).ok().stdout;
    eventually("its first tool", || {
        sandbox.run(&format!("tasks logs {id}")).stdout.contains("[tool]").then_some(())
    });

    sandbox.run(&format!("tasks cancel {id}")).ok();

    let flow = &sandbox.json("flow list --json")["flows"][0];
    assert_eq!((&flow["syncMode"], &flow["status"]), (&json!("task_mirrored"), &json!("cancelled")));
}
