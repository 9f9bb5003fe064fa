//! Collecting and screening.

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_testkit::sandbox::Sandbox;
use taskflow_testkit::{Reply, Server};

use crate::measure::{in_turn, ms, timed};
use crate::report::Report;

/// As its task records it. It must give `items` items.
fn time_last_step(sandbox: &Sandbox, steps: &Value, items: usize) -> Duration {
    sandbox.write("flow.json", json!({"steps": steps}).to_string());
    let run = || {
        let envelope = sandbox.json("run flow.json --json");
        assert_eq!(envelope["output"].as_array().unwrap().len(), items);
        let flow = sandbox.json(&format!("flow show {} --json", envelope["flowId"]));
        let tasks = flow["tasks"].as_array().unwrap();
        let task = tasks.iter().find(|task| task["label"] == "timed").unwrap();
        ms(task["endedAt"].as_u64().unwrap() - task["startedAt"].as_u64().unwrap())
    };
    in_turn(3, [&run])[0]
}

pub fn feeds(report: &mut Report) {
    let now = Timestamp::now();
    let serve = |host| {
        let entries = (0..20).map(|n| {
            format!("<entry><link href='/{n}'/><title>Story {n}</title><updated>{now}</updated></entry>")
        });
        let feed = format!(
            "<feed xmlns='http://www.w3.org/2005/Atom'><title>Wire</title>{}</feed>",
            entries.collect::<String>()
        );
        Server::start_on(Ipv4Addr::new(127, 0, 1, host), move |_| {
            std::thread::sleep(ms(200));
            Reply::ok(feed.clone())
        })
    };
    let servers: Vec<_> = (1..=100).map(serve).collect();
    let urls: Vec<_> = servers.iter().map(|server| server.url("/feed")).collect();
    let workflow = json!({"steps": [{"id": "news", "collect": {"feed": urls}}]}).to_string();
    let [time] = in_turn(
        3,
        [&|| {
            let sandbox = Sandbox::new().file("flow.json", &workflow);
            timed(|| {
                assert_eq!(sandbox.json("run flow.json --json")["output"].as_array().unwrap().len(), 2000);
            })
        }],
    );
    report.within("`collect`: 100 feeds that each take 200 ms, whole process", time, ms(500), None);
}

pub fn provenance(report: &mut Report) {
    let (mut random, now) = (fastrand::Rng::with_seed(2), Timestamp::now());
    let words: Vec<String> = (0..20_000).map(|_| (0..6).map(|_| random.lowercase()).collect()).collect();
    let mut time = |count: usize| {
        let mut prose =
            |length| (0..length).map(|_| &*words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
        let stories: Vec<_> = (0..count * 9 / 10).map(|_| (prose(8), prose(60))).collect();
        // The last tenth are other outlets' copies of the first.
        let item = |(number, (title, content))| {
            let url = format!("https://outlet{}.example/{number}", number % 47);
            json!({"sourceUrl": url, "retrievedAt": now, "asOf": now, "title": title, "content": content})
        };
        let items: Value = (0..count).zip(stories.iter().cloned().cycle()).map(item).collect();
        let steps = json!([
            {"id": "read", "run": "cat items.json"},
            {"id": "timed", "stdin": "$read.json", "provenance": {"max_age": "1d"}},
        ]);
        time_last_step(&Sandbox::new().file("items.json", items.to_string()), &steps, stories.len())
    };
    report.within("`provenance`: 10,000 items, a tenth of them copies", time(10_000), ms(300), None);
    report.alone("… 100,000 items", time(100_000));
}
