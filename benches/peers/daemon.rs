//! The daemon: its start, its idling, its timing and its throughput.

use std::net::TcpStream;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;
use taskflow_testkit::Client;
use taskflow_testkit::sandbox::{Running, Sandbox, eventually};

use crate::measure::{self, Program, in_turn, median, ms, timed};
use crate::process::Family;
use crate::report::{Figure, Report};
use crate::steps::echoes;

const TOKEN: &str = "a-token-for-the-benchmark";
const MARK_START: &str = "date +%s.%N >> starts";
const SETTLE: Duration = Duration::from_secs(5);

pub fn sandbox() -> Sandbox {
    Sandbox::new().env("TASKFLOW_TOKEN", TOKEN).env("OPENCLAW_GATEWAY_TOKEN", TOKEN)
}

pub fn client(daemon: &Running) -> Client {
    Client::of(daemon).bearing(TOKEN)
}

/// A client that has also signed in to the dashboard.
pub fn browser(daemon: &Running) -> Client {
    let welcome = Client::of(daemon).post("/sign-in", format!("token={TOKEN}")).is(303);
    client(daemon).with("Cookie", welcome.header("set-cookie").split(';').next().unwrap())
}

/// OpenClaw's gateway, once its port is open.
pub struct Gateway(Option<Running>);

impl Gateway {
    pub fn start(sandbox: &Sandbox) -> Self {
        let running =
            Running::start(sandbox.program("openclaw").args(["gateway", "run", "--allow-unconfigured"]));
        eventually("the gateway", || TcpStream::connect("127.0.0.1:18789").ok());
        Self(Some(running))
    }

    fn family(&self) -> Family {
        Family::of(self.0.as_ref().unwrap().pid())
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.0.take().unwrap().stop(Signal::TERM);
    }
}

pub fn start_and_idle(report: &mut Report) {
    fn time_to_start<T>(start: impl Fn() -> T) -> Duration {
        let (began, _running) = (Instant::now(), start());
        began.elapsed()
    }
    let sandbox = sandbox();
    let [ours, theirs] = in_turn(
        3,
        [&|| time_to_start(|| sandbox.serve(".")), &|| time_to_start(|| Gateway::start(&sandbox))],
    );
    report.within("Daemon: start to ready", ours, ms(100), Some(("OpenClaw", theirs.into())));

    let (daemon, gateway) = (sandbox.serve("."), Gateway::start(&sandbox));
    sleep(4 * SETTLE);
    let peer = ("OpenClaw", gateway.family().memory().into());
    report.within("Daemon: idle memory", Family::of(daemon.pid()).memory(), 25.0, Some(peer));
}

pub fn many_flows(report: &mut Report) {
    const FLOWS: u32 = 200;
    let sandbox = sandbox().file("five.json", json!({"steps": echoes(5)}).to_string());
    let daemon = sandbox.serve(".");
    let client = client(&daemon);
    let database = rusqlite::Connection::open(sandbox.home().join("state.sqlite")).unwrap();
    let count = |condition| {
        let sql = format!("SELECT count(*) FROM flow_runs WHERE {condition}");
        database.query_row(&sql, [], |row| row.get::<_, u32>(0)).unwrap()
    };
    let through_the_daemon = || {
        let wanted = count("true") + FLOWS;
        timed(|| {
            together(FLOWS, 8, |_| drop(client.post("/api/workflows/five/runs", "{}").is(202)));
            eventually("the flows", || (count("status = 'succeeded'") == wanted).then_some(()));
        })
    };
    let rates = in_turn(3, [&through_the_daemon, &|| measure::dbos(FLOWS, 5)]);
    let [ours, theirs] = rates.map(|time| Figure::PerSecond(f64::from(FLOWS) / time.as_secs_f64()));
    report.versus("200 five-step flows at once, over HTTP", ours, "DBOS", theirs, Some(4.0));
}

/// Makes `calls` calls from `clients` threads.
pub fn together(calls: u32, clients: usize, call: impl Fn(u32) + Sync) {
    scope(|threads| {
        for first in (0..).take(clients) {
            let call = &call;
            threads.spawn(move || (first..calls).step_by(clients).for_each(call));
        }
    });
}

fn slot_in(time: Duration) -> Timestamp {
    Timestamp::from_second((Timestamp::now() + time).as_second() + 1).unwrap()
}

/// How long after `slot` the last of `count` commands started.
fn last_start(sandbox: &Sandbox, slot: Timestamp, count: usize) -> Duration {
    sleep(
        Duration::try_from(slot.duration_since(Timestamp::now()))
            .expect("the jobs are added before their slot"),
    );
    let mut starts = String::new();
    // Looks rarely, so as to leave the cores to the daemon.
    while starts.lines().count() < count {
        sleep(ms(1000));
        starts = sandbox.read("starts");
    }
    assert_eq!(starts.lines().count(), count, "a job fired twice");
    let last = starts.lines().map(|start| start.parse::<f64>().unwrap()).fold(0.0, f64::max);
    Duration::from_secs_f64(last - slot.as_second() as f64)
}

fn add_commands(program: &Program, sandbox: &Sandbox, slot: Timestamp, count: usize) {
    let folder = sandbox.path("");
    for number in 0..count {
        let payload = format!("--command '{MARK_START}' --command-cwd {} --no-deliver", folder.display());
        program.run(&format!("cron add --name job{number} --at {slot} {payload}"));
    }
}

fn lateness(count: usize) -> Duration {
    let sandbox = sandbox();
    let (_daemon, slot) = (sandbox.serve(""), slot_in(ms(1000 + 20 * count as u64)));
    add_commands(&Program::taskflow(&sandbox), &sandbox, slot, count);
    last_start(&sandbox, slot, count)
}

pub fn lone_job(report: &mut Report) {
    report.within("A lone job: slot to start", median((0..9).map(|_| lateness(1)).collect()), ms(10), None);
}

pub fn hundred_jobs(report: &mut Report) {
    let ours = median((0..3).map(|_| lateness(100)).collect());
    let sandbox = sandbox();
    let (_gateway, slot) = (Gateway::start(&sandbox), slot_in(Duration::from_mins(5)));
    sleep(SETTLE);
    // OpenClaw takes 30 new jobs a minute.
    for batch in 0..10 {
        let pace = Instant::now() + Duration::from_secs(24);
        add_commands(&Program::new(&sandbox, "openclaw"), &sandbox, slot, 10);
        sleep(pace.saturating_duration_since(Instant::now()) * u32::from(batch < 9));
    }
    let peer = ("OpenClaw", last_start(&sandbox, slot, 100).into());
    report.within("100 jobs due together: the last start", ours, ms(300), Some(peer));
}

pub fn ten_thousand_jobs(report: &mut Report) {
    const JOBS: usize = 10_000;
    const IDLE: Duration = Duration::from_mins(1);
    let (sandbox, slot) = (sandbox(), slot_in(IDLE + 4 * SETTLE));
    let workflow = json!({"schedule": {"at": slot}, "on_failure": "file:alerts.txt", "steps": [{"id": "mark", "run": MARK_START}]});
    for number in 0..JOBS {
        sandbox.write(&format!("job{number}.json"), workflow.to_string());
    }
    let daemon = sandbox.serve(".");
    sleep(SETTLE);
    let family = Family::of(daemon.pid());
    let before = family.cpu_time();
    sleep(IDLE);
    let share = family.cpu_time().saturating_sub(before).div_duration_f64(IDLE);
    report.within("Idle with 10,000 scheduled workflows: memory", family.memory(), 40.0, None);
    report.within("… share of a core", Figure::Percent(share * 100.0), Figure::Percent(0.1), None);
    report.alone("… all due together, each fired once: the last start", last_start(&sandbox, slot, JOBS));
}
