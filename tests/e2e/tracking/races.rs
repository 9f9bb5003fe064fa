//! Sixteen processes act on one flow at once.

use super::{flow, start, text};
use crate::sandbox::{Ran, Running, Sandbox};

const RACERS: usize = 16;

fn race(sandbox: &Sandbox, command: impl Fn(usize) -> String) -> Vec<Ran> {
    let racers: Vec<_> = (0..RACERS).map(|racer| sandbox.spawn(&command(racer))).collect();
    racers.into_iter().map(Running::wait).collect()
}

fn winners(racers: &[Ran]) -> Vec<usize> {
    (0..RACERS).filter(|&racer| racers[racer].code == Some(0)).collect()
}

#[test]
fn approvals_and_rejections_have_one_winner() {
    let workflow = "steps: [{id: review, approval: true}, {id: send, run: echo sent >> sent.log}]";
    let sandbox = Sandbox::new().file("a.lobster", workflow);
    let id = start(&sandbox, "a.lobster");
    let approval = text(&flow(&sandbox, &id)["waitJson"]["approvalId"]);
    let sides = [("approve", "succeeded", "sent\n"), ("reject", "cancelled", "")];

    let racers = race(&sandbox, |racer| format!("{} {approval} --by racer{racer}", sides[racer % 2].0));

    let [winner] = winners(&racers)[..] else { panic!("{racers:#?}") };
    let (ended, (_, status, sent)) = (flow(&sandbox, &id), sides[winner % 2]);
    assert_eq!(ended["approvals"][0]["decidedBy"], format!("racer{winner}"));
    assert_eq!((&*text(&ended["status"]), &*sandbox.read("sent.log")), (status, sent));
}

#[test]
fn no_signal_is_lost_or_heard_twice() {
    let pair = |n| {
        format!(
            "{{id: hear{n}, wait: {{event: figure}}}}, \
             {{id: keep{n}, run: 'cat >> heard.log; echo >> heard.log', stdin: $hear{n}.json}}"
        )
    };
    let workflow = format!("steps: [{}]", (0..RACERS).map(pair).collect::<Vec<_>>().join(", "));
    let sandbox = Sandbox::new().file("a.lobster", workflow);
    let id = start(&sandbox, "a.lobster");

    let racers = race(&sandbox, |racer| format!("flow signal {id} figure --data {racer}"));

    assert_eq!(winners(&racers).len(), RACERS, "{racers:#?}");
    assert_eq!(flow(&sandbox, &id)["status"], "succeeded");
    let mut heard: Vec<usize> = sandbox.read("heard.log").lines().map(|line| line.parse().unwrap()).collect();
    heard.sort_unstable();
    assert_eq!(heard, (0..RACERS).collect::<Vec<_>>());
}

#[test]
fn retries_of_a_failed_flow_start_one_successor() {
    let sandbox =
        Sandbox::new().file("a.lobster", "steps: [{id: a, run: test -e fixed && echo sent >> sent.log}]");
    let id = start(&sandbox, "a.lobster");
    sandbox.write("fixed", "");

    let racers = race(&sandbox, |_| format!("flow retry {id}"));

    assert_eq!((winners(&racers).len(), &*sandbox.read("sent.log")), (1, "sent\n"));
    for loser in racers.into_iter().filter(|racer| racer.code != Some(0)) {
        loser.says("already retried");
    }
}

#[test]
fn first_runs_create_one_database() {
    let sandbox = Sandbox::new().file("a.lobster", "steps: [{id: a, run: 'true'}]");
    let racers = race(&sandbox, |_| "run a.lobster".into());
    assert_eq!(winners(&racers).len(), RACERS, "{racers:#?}");
    assert_eq!(sandbox.json("flow list --status succeeded --json")["count"], RACERS);
}
