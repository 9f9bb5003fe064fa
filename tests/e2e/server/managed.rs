//! Flows that an outside controller drives through `POST /api/flows`.

use serde_json::{Value, json};
use taskflow_testkit::{Answer, Client};

use super::Served;
use crate::sandbox::Sandbox;

/// One flow, and the means to act on it.
struct Controller {
    client: Client,
    flow_id: Value,
}

impl Controller {
    fn create(client: &Client, goal: &str) -> Self {
        let created =
            client.post("/api/flows", json!({"action": "create_flow", "goal": goal})).is(200).json();
        assert_eq!(created["result"]["created"], true);
        Self { client: client.clone(), flow_id: created["result"]["flow"]["flowId"].clone() }
    }

    fn act(&self, action: &str, mut fields: Value) -> Answer {
        fields["action"] = action.into();
        if fields.get("taskId").is_none() {
            fields["flowId"] = self.flow_id.clone();
        }
        self.client.post("/api/flows", fields)
    }
}

#[track_caller]
fn result(answer: Answer, status: u16, code: Option<&str>) -> Value {
    let reply = answer.is(status).json();
    assert_eq!((reply["ok"].as_bool(), reply["code"].as_str()), (Some(status < 300), code), "{reply}");
    reply["result"].clone()
}

#[test]
fn a_flow_waits_resumes_and_finishes_by_revision_and_stays_finished() {
    let served = Served::new(Sandbox::new());
    let flow = Controller::create(&served.owner, "Report");
    let parked =
        json!({"expectedRevision": 0, "currentStep": "review", "stateJson": {"n": 1}, "waitJson": null});
    let waiting = result(flow.act("set_waiting", parked), 200, None)["flow"].clone();
    assert_eq!(
        json!([waiting["status"], waiting["revision"], waiting["stateJson"]]),
        json!(["waiting", 1, {"n": 1}])
    );
    assert_eq!((waiting.get("waitJson"), waiting.get("ownerKey")), (Some(&Value::Null), None));

    let stale =
        result(flow.act("resume_flow", json!({"expectedRevision": 0})), 409, Some("revision_conflict"));
    assert_eq!(stale, json!({"applied": false, "code": "revision_conflict", "current": waiting}));
    for (revision, (action, fields, status)) in (1..).zip([
        ("set_waiting", json!({"blockedSummary": "Signed out"}), "blocked"),
        ("resume_flow", json!({}), "queued"),
        ("resume_flow", json!({"status": "running"}), "running"),
        ("finish_flow", json!({}), "succeeded"),
    ]) {
        let mut fields = fields;
        fields["expectedRevision"] = json!(revision);
        assert_eq!(result(flow.act(action, fields), 200, None)["flow"]["status"], status);
    }
    result(flow.act("resume_flow", json!({"expectedRevision": 5})), 409, Some("terminal"));
}

#[test]
fn a_cancel_waits_for_the_controller_to_end_its_tasks() {
    let served = Served::new(Sandbox::new());
    let flow = Controller::create(&served.owner, "Report");
    let child = json!({"runtime": "acp", "task": "Collect"});
    let task_id = result(flow.act("run_task", child.clone()), 200, None)["task"]["taskId"].clone();
    let progress =
        result(flow.act("update_task", json!({"taskId": task_id, "progressSummary": "3 of 9"})), 200, None);
    assert_eq!([&progress["task"]["status"], &progress["task"]["progressSummary"]], ["running", "3 of 9"]);
    assert_eq!(result(flow.act("get_task_summary", json!({})), 200, None)["summary"]["active"], 1);

    assert_eq!(
        result(flow.act("cancel_flow", json!({})), 202, Some("cancel_pending"))["tasks"][0]["taskId"],
        task_id
    );
    result(flow.act("run_task", child), 409, Some("cancel_requested"));
    let ending = json!({"taskId": task_id, "status": "cancelled"});
    assert_eq!(result(flow.act("finish_task", ending.clone()), 200, None)["flow"]["status"], "cancelled");
    result(flow.act("finish_task", ending), 409, Some("terminal"));
}

#[test]
fn of_writers_that_race_at_one_revision_one_wins() {
    let served = Served::new(Sandbox::new());
    let flow = Controller::create(&served.owner, "Report");
    let write = || flow.act("set_waiting", json!({"expectedRevision": 0})).status;
    let mut statuses =
        std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(write)).map(|writer| writer.join().unwrap()));
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
}

#[test]
fn each_token_lists_its_own_flows_and_a_miss_is_null() {
    let served = Served::new(Sandbox::new());
    let plugin = served.stranger.with("X-OpenClaw-Webhook-Secret", &served.token("plugin", "all"));
    let own = Controller::create(&plugin, "Mine");
    Controller::create(&served.owner, "Another's");
    let read = |request| result(plugin.post("/api/flows", request), 200, None);
    assert_eq!(read(json!({"action": "list_flows"}))["flows"].as_array().unwrap().len(), 1);
    assert_eq!(read(json!({"action": "find_latest_flow"}))["flow"]["goal"], "Mine");
    assert_eq!(read(json!({"action": "resolve_flow", "token": own.flow_id}))["flow"]["goal"], "Mine");
    assert_eq!(read(json!({"action": "get_flow", "flowId": "nope"})), json!({"flow": null}));
}

#[test]
fn a_bad_request_names_its_field() {
    let served = Served::new(Sandbox::new());
    let flow = Controller::create(&served.owner, "Report");
    flow.act("finish_flow", json!({})).is(400).has("missing field `expectedRevision`");
    flow.act("finish_flow", json!({"expectedRevision": "0"})).is(400).has("expectedRevision: invalid type");
    flow.act("get_flow", json!({"bogus": 1})).is(400).has("unknown field `bogus`");
    flow.act("explode", json!({})).is(400).has("create_flow");
    served
        .owner
        .post("/api/flows", json!({"action": "create_flow", "goal": " "}))
        .is(400)
        .has("invalid_request");
    let unknown = Controller { flow_id: "nope".into(), ..flow };
    result(unknown.act("finish_flow", json!({"expectedRevision": 0})), 404, Some("not_found"));
}

#[test]
fn a_workflows_flow_can_be_cancelled_but_not_moved_past_its_gate() {
    let served = Served::gated("");
    let (flow_id, gate) = served.pause();
    let revision = served.flow_once(&flow_id, "waiting")["revision"].clone();
    let flow = Controller { client: served.owner.clone(), flow_id: flow_id.into() };
    result(flow.act("finish_flow", json!({"expectedRevision": revision})), 409, Some("not_managed"));
    assert_eq!(result(flow.act("cancel_flow", json!({})), 200, None)["cancelled"], true);
    assert_eq!(served.gate(&gate)["status"], "withdrawn");
}
