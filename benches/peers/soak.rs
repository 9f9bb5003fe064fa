//! Twenty minutes of 1,000 jobs against flaky servers: twelve with random kills, then eight without.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;
use taskflow_testkit::sandbox::Sandbox;
use taskflow_testkit::{Reply, Server};

use crate::measure::Program;
use crate::process::Family;

const JOBS: usize = 1000;
const MINUTE: Duration = Duration::from_mins(1);
const STORM: Duration = Duration::from_mins(12);
const CALM_MINUTES: u32 = 8;

/// How often each text was accepted.
type Received = Arc<Mutex<HashMap<String, u32>>>;

/// A row of `cron_runs`, with times in milliseconds.
struct Record {
    job: String,
    slot: i64,
    last_slot: i64,
    slots: i64,
    state: String,
}

pub fn run() {
    let (received, now) = (Received::default(), Timestamp::now());
    let story =
        format!("<entry><link href='/story'/><title>Rates hold</title><updated>{now}</updated></entry>");
    let feed = Server::start(move |_| match fastrand::u8(..20) {
        0 => Reply::status(503),
        1 => Reply::hang_up(),
        _ => {
            Reply::ok(format!("<feed xmlns='http://www.w3.org/2005/Atom'><title>Wire</title>{story}</feed>"))
        }
    });
    let (readers, alerts) = (readers(&received), Server::scripted([Reply::ok("")]));
    // Short retention stands in for the days after which pruning begins.
    let sandbox = Sandbox::new().config("[retention]\nflows = '3m'\nrecords = '3m'");
    for number in 0..JOBS {
        let workflow = json!({
            "schedule": {"cron": format!("{} * * * * *", number % 60), "tz": "UTC"},
            "on_failure": format!("webhook:{}", alerts.url("/")),
            "steps": [
                {"id": "collect", "collect": {"feed": feed.url("/feed")}},
                {"id": "write", "run": format!("sleep 0.1; echo job{number} $TASKFLOW_SLOT | tee -a ran.log")},
                {"id": "send", "stdin": "$write.stdout", "deliver": format!("webhook:{}", readers.url("/"))},
            ],
        });
        sandbox.write(&format!("jobs/job{number}.json"), workflow.to_string());
    }

    let (began, mut kills, mut records) = (Instant::now(), 0, BTreeMap::new());
    while began.elapsed() < STORM {
        let daemon = sandbox.serve("jobs");
        sleep(Duration::from_millis(fastrand::u64(500..20_000)));
        daemon.stop(Signal::KILL);
        kills += 1;
        sleep(Duration::from_millis(fastrand::u64(..2000)));
        copy_records(&sandbox, &mut records);
        sandbox.run("tasks maintenance --apply").ok();
    }
    let daemon = sandbox.serve("jobs");
    println!("| Minute without kills | Memory | Open files | WAL | State folder |\n|--:|--:|--:|--:|--:|");
    for minute in 1..=CALM_MINUTES {
        sleep(MINUTE);
        copy_records(&sandbox, &mut records);
        sandbox.run("tasks maintenance --apply").ok();
        let family = Family::of(daemon.pid());
        let [wal, state] = ["../state/state.sqlite-wal", "../state"].map(|path| {
            let usage = Program::new(&sandbox, "sh").run(&format!("-c 'du -sm {path} | cut -f1'"));
            usage.stdout.trim().to_owned()
        });
        println!(
            "| {minute} | {:.0} MB | {} | {wal} MiB | {state} MiB |",
            family.memory(),
            family.open_files()
        );
    }
    let stopped = Timestamp::now();
    daemon.stop(Signal::TERM).ok();
    copy_records(&sandbox, &mut records);
    println!("\n{kills} kills; {} alerts and recoveries.", alerts.requests().len());
    check_slots(&records, stopped);
    check_deliveries(&records, &received.lock().unwrap(), &sandbox.read("jobs/ran.log"));
}

/// Refuses a tenth of the messages, and hangs up on one in a hundred after taking it.
fn readers(received: &Received) -> Server {
    let received = Arc::clone(received);
    Server::start(move |request| {
        let luck = fastrand::u8(..100);
        if luck >= 90 {
            return Reply::status(503);
        }
        if let Some(text) = request.json()["text"].as_str() {
            *received.lock().unwrap().entry(text.trim().to_owned()).or_default() += 1;
        }
        if luck == 0 { Reply::hang_up() } else { Reply::ok("") }
    })
}

/// Copies them out before they are pruned.
fn copy_records(sandbox: &Sandbox, records: &mut BTreeMap<i64, Record>) {
    let database = rusqlite::Connection::open(sandbox.home().join("state.sqlite")).unwrap();
    let mut query =
        database.prepare("SELECT id, job_name, slot, last_slot, slots, state FROM cron_runs").unwrap();
    for row in query.query_map([], |row| row.try_into()).unwrap() {
        let (id, job, slot, last_slot, slots, state) = row.unwrap();
        records.insert(id, Record { job, slot, last_slot, slots, state });
    }
}

fn check_slots(records: &BTreeMap<i64, Record>, stopped: Timestamp) {
    let (mut by_job, mut by_state) = (HashMap::<_, Vec<_>>::new(), BTreeMap::<_, i64>::new());
    for record in records.values() {
        by_job.entry(&record.job).or_default().push(record);
        *by_state.entry(&record.state).or_default() += record.slots;
    }
    assert_eq!(by_job.len(), JOBS);
    for (job, mut records) in by_job {
        records.sort_by_key(|record| record.slot);
        assert!(
            records.windows(2).all(|pair| pair[1].slot == pair[0].last_slot + 60_000),
            "{job} lost or doubled a slot"
        );
        assert!(
            stopped.as_millisecond() - records.last().unwrap().last_slot < 62_000,
            "{job} stopped firing"
        );
    }
    println!("Every one of {} slots is on record once: {by_state:?}.", by_state.values().sum::<i64>());
}

fn check_deliveries(records: &BTreeMap<i64, Record>, received: &HashMap<String, u32>, ran: &str) {
    assert!(received.values().all(|&times| times == 1), "a message arrived twice");
    let commands: Vec<_> = ran.lines().collect();
    assert_eq!(
        commands.iter().collect::<std::collections::HashSet<_>>().len(),
        commands.len(),
        "a command ran twice"
    );
    for record in records.values().filter(|record| record.state == "ok") {
        let text = format!("{} {}", record.job, Timestamp::from_millisecond(record.slot).unwrap());
        assert!(received.contains_key(&text), "`{text}` succeeded, but never arrived");
    }
    println!("{} messages arrived, none twice, among them that of every successful run.", received.len());
}
