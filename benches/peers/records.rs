//! Writing 100,000 flows, and reading among them.

use std::time::Duration;

use serde_json::json;

use crate::daemon::{self, Gateway, together};
use crate::measure::{Program, in_turn, ms, timed};
use crate::report::{Figure, Report};
use crate::steps::echoes;

const FLOWS: u32 = 100_000;
const JOBS: u32 = 100;
const LIMIT: Duration = ms(20);

pub fn hundred_thousand_flows(report: &mut Report) {
    let mut steps = echoes(5);
    steps[4]["approval"] = true.into();
    let sandbox = daemon::sandbox().file("five.json", json!({"steps": steps}).to_string());
    let daemon = sandbox.serve(".");
    let client = daemon::client(&daemon);
    let create_and_finish = |number| {
        let create = json!({"action": "create_flow", "goal": format!("Report {number}")});
        let flow = &client.post("/api/flows", create).is(200).json()["result"]["flow"];
        let finish =
            json!({"action": "finish_flow", "flowId": flow["flowId"], "expectedRevision": flow["revision"]});
        client.post("/api/flows", finish).is(200);
    };
    let rate = f64::from(2 * FLOWS) / timed(|| together(FLOWS, 32, create_and_finish)).as_secs_f64();
    report.within(
        "Durable flow writes from 32 HTTP clients",
        Figure::PerSecond(rate),
        Figure::PerSecond(5000.0),
        None,
    );

    let ours = Program::taskflow(&sandbox);
    let mut newest = String::new();
    for number in 0..JOBS {
        ours.run(&format!(
            "cron add --name job{number} --cron '0 7 * * *' --tz Europe/Paris --workflow five.json"
        ));
        newest = ours.run("run five.json --json").json()["flowId"].as_str().unwrap().into();
    }
    let (peer, _gateway) = (Program::new(&sandbox, "openclaw"), Gateway::start(&sandbox));
    std::thread::sleep(ms(10_000));
    for (name, line) in [("flow list", "tasks flow list --json"), ("cron list", "cron list --json")] {
        let [ours, theirs] = in_turn(9, [&|| ours.time(line), &|| peer.time(line)]);
        report.within(
            &format!("`{name}`, with 100,000 flows"),
            ours,
            LIMIT,
            Some(("OpenClaw, empty,", theirs.into())),
        );
    }

    let show = format!("flow show {newest}");
    let commands =
        [&*show, "flow list", "tasks list", "approvals", "cron list", "cron status", "sessions list"];
    report_slowest(report, "other command", &commands, |line| ours.time(line));
    let (page, record) = (format!("/flows/{newest}"), format!("/api/flows/{newest}"));
    let pages = ["/", "/flows", "/flows?status=succeeded", &page, "/approvals", "/briefings", "/sessions"];
    let routes = [
        "/api/flows",
        "/api/flows?status=failed",
        &record,
        "/api/tasks",
        "/api/jobs",
        "/api/approvals",
        "/metrics",
    ];
    let browser = daemon::browser(&daemon);
    report_slowest(report, "page or route", &[pages, routes].concat(), |path| {
        timed(|| drop(browser.get(path).is(200)))
    });
}

fn report_slowest(report: &mut Report, kind: &str, names: &[&str], time: impl Fn(&str) -> Duration) {
    let (time, name) = names.iter().map(|name| (in_turn(9, [&|| time(name)])[0], name)).max().unwrap();
    let name = name.split(|letter: char| letter.is_ascii_digit()).next().unwrap();
    report.within(&format!("… the slowest {kind} of {}: `{name}`", names.len()), time, LIMIT, None);
}
