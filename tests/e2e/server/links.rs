//! The link in an approval notice.

use taskflow_testkit::{Reply, Server};

use super::{Served, text};

/// A daemon with a flow at its gate, the gate's id, and the path in the notice's link.
fn notified(options: &str) -> (Served, String, String) {
    let editors = Server::scripted([Reply::ok("")]);
    let served = Served::gated(&format!("notify: 'webhook:{}', {options}", editors.url("/")));
    let (_, gate) = served.pause();
    let link = text(&editors.wait_for(1).json()["link"]);
    let path = link.strip_prefix(&served.stranger.url()).unwrap().to_owned();
    (served, gate, path)
}

#[test]
fn a_link_decides_its_own_gate_once_and_opening_it_changes_nothing() {
    let (served, gate, link) = notified("");
    let (_, other) = served.pause();
    served.stranger.get(&format!("{link}?decision=approve")).is(200).has("the draft").lacks("/flows/");
    assert_eq!(served.gate(&gate)["status"], "pending");
    served.stranger.post(&link.replace(&gate, &other), "decision=approve").is(404);

    served.stranger.post(&link, "decision=approve&comment=Fine").is(200).has("approved");
    let decided = served.gate(&gate);
    assert_eq!([&decided["decidedBy"], &decided["comment"]], ["approval link", "Fine"]);
    served.flow_once(&text(&decided["flowId"]), "succeeded");
    served.stranger.get(&link).is(410).lacks("the draft");
    served.stranger.post(&link, "decision=reject").is(410);
    assert_eq!(served.gate(&other)["status"], "pending");
}

#[test]
fn a_link_to_a_gate_that_names_its_approver_needs_a_sign_in() {
    let (served, gate, link) = notified("required_approver: editor");
    let page = format!("/approvals/{gate}");
    for answer in [served.stranger.get(&link), served.stranger.post(&link, "decision=reject")] {
        assert_eq!(answer.is(303).header("location"), page);
    }
    served.stranger.get(&page).is(303);
    served.browser(&served.token("intern", "approve")).post(&page, "decision=approve").is(403);
    served.browser(&served.token("editor", "approve")).post(&page, "decision=approve").is(303);
    assert_eq!(served.gate(&gate)["decidedBy"], "editor");
}

#[test]
fn a_link_expires_with_its_gate() {
    let editors = Server::scripted([Reply::ok("")]);
    let served = Served::gated(&format!("notify: 'webhook:{}', expires: 1s", editors.url("/")));
    served.flow_once(&served.start(), "cancelled");
    let link = text(&editors.wait_for(1).json()["link"]);
    served
        .stranger
        .post(link.strip_prefix(&served.stranger.url()).unwrap(), "decision=approve")
        .is(410)
        .has("expired");
}
