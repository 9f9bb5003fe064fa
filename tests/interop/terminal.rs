//! Gates at a terminal, which util-linux's `script` provides.

use serde_json::{Value, json};

use crate::sandbox::{Running, Sandbox, binary};

/// The exit code and output of `taskflow run TARGET`, where a person types `line`.
fn typing(sandbox: &Sandbox, target: &str, line: &str) -> (Option<i32>, Value) {
    sandbox.write("typed", format!("{line}\n"));
    let command = format!("'{}' run {target} > out", binary().display());
    let mut script = sandbox.program("script");
    script.args(["--quiet", "--return", "--command", &command, "/dev/null"]);
    let ran = Running::start(script.stdin(std::fs::File::open(sandbox.path("typed")).unwrap())).wait();
    (ran.code, serde_json::from_str(&sandbox.read("out")).unwrap_or_default())
}

#[test]
fn the_gates_of_a_pipeline_are_asked() {
    let sandbox = Sandbox::new().file("w.lobster", "steps: [{id: a, pipeline: exec echo x | approve}]");
    assert_eq!(typing(&sandbox, "w.lobster", "y"), (Some(0), json!(["x"])));
    assert_eq!(typing(&sandbox, "'exec echo x | approve'", "n"), (Some(1), Value::Null));
    assert_eq!(typing(&sandbox, "ask", "redraft"), (Some(0), json!([{"decision": "redraft"}])));
    assert_eq!(typing(&sandbox, "approve --emit", "y").1[0]["type"], "approval_request");
}
