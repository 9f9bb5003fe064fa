use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use taskflow_core::{Blobs, Env, Text};
use tempfile::TempDir;

use super::*;

struct Fixture {
    home: TempDir,
    supervisor: Supervisor,
    stop: CancellationToken,
}

impl Fixture {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        Self {
            supervisor: Supervisor::new(home.path().join("run"), home.path().join("bin")),
            home,
            stop: CancellationToken::new(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn shell(&self, script: &str) -> Process {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        Process::new(argv, Env::default(), self.home.path(), Blobs::new(self.path("blobs")))
    }

    async fn run(&self, process: Process) -> Finished {
        self.supervisor.run_attached(process, &self.stop).await.unwrap()
    }

    /// Starts a script as ticket `t`, and drops its driver once it has created the file `ready`.
    async fn orphan(&self, script: &str) {
        let driver = Supervisor::new(self.path("run"), self.path("bin"));
        tokio::select! {
            finished = driver.run("t", self.shell(script), &self.stop) => panic!("{finished:?}"),
            () = until(|| self.path("ready").exists()) => {}
        }
    }

    async fn adopt(&self, boot: &str) -> Option<Finished> {
        self.supervisor.adopt("t", boot, &self.stop).await.unwrap()
    }

    /// The ledger of a supervisor that died after these records of ticket `t`.
    fn dead_ledger(&self, records: &[Record]) -> Segment {
        let segment = Ledger::create(&self.path("run")).unwrap().0.new_segment().unwrap();
        for record in records {
            segment.append("t", record).unwrap();
        }
        segment
    }
}

async fn until(mut condition: impl FnMut() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), poll).await.unwrap();
}

async fn until_dead(pid_file: &Path) {
    let pid: i32 = fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();
    until(|| system::processes().unwrap().iter().all(|process| process.pid != pid)).await;
}

const SLEEPER: &str = "sleep 600 & echo $! > pid; touch ready; wait";

#[tokio::test]
async fn reports_output_and_status() {
    let fixture = Fixture::new();
    let mut process = fixture.shell("cat; printf $NAME; echo oops >&2; exit 3");
    process.stdin = "hello ".into();
    process.env.set("NAME", "ops");
    let expected =
        Finished { ending: Ending::Exited(3), stdout: "hello ops".into(), stderr: "oops\n".into() };
    assert_eq!(fixture.run(process).await, expected);
}

#[tokio::test]
async fn prefers_the_direct_form_and_falls_back() {
    let fixture = Fixture::new();
    let direct = |argv: &[&str]| Process {
        direct: Some(argv.iter().map(ToString::to_string).collect()),
        ..fixture.shell("echo shell")
    };
    let cwd = fixture.home.path().canonicalize().unwrap();
    assert_eq!(fixture.run(direct(&["printenv", "PWD"])).await.stdout, format!("{}\n", cwd.display()).into());
    assert_eq!(fixture.run(direct(&["no-such-program"])).await.stdout, "shell\n".into());

    fs::write(fixture.path("data"), "").unwrap();
    fs::set_permissions(fixture.path("data"), fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(fixture.run(direct(&["./data"])).await.stdout, "shell\n".into());
}

#[tokio::test]
async fn names_a_missing_working_directory() {
    let fixture = Fixture::new();
    let finished = fixture.run(Process { cwd: "/no/such".into(), ..fixture.shell("true") }).await;
    assert!(finished.ending.to_string().starts_with("could not be started: cwd /no/such: "), "{finished:?}");
}

#[tokio::test]
async fn large_output_is_stored_and_can_be_fed_back() {
    let fixture = Fixture::new();
    let stdin = fixture.run(fixture.shell("head -c 1000000 /dev/zero")).await.stdout;
    assert!(matches!(&stdin, Text::Stored(handle) if handle.bytes == 1_000_000));
    let count = fixture.run(Process { stdin, ..fixture.shell("wc -c | tr -d ' '") }).await;
    assert_eq!(count.stdout, "1000000\n".into());
}

#[tokio::test]
async fn endless_output_is_cut_off_and_leaves_no_file() {
    let fixture = Fixture::new();
    for script in ["yes", "yes >&2"] {
        let finished = fixture.run(Process { max_output_bytes: 500_000, ..fixture.shell(script) }).await;
        assert_eq!(finished.ending, Ending::TooMuchOutput(500_000));
    }
    assert_eq!(fs::read_dir(fixture.path("blobs")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_timeout_does_not_wait_for_the_output_to_close() {
    let fixture = Fixture::new();
    let limit = Duration::from_millis(50);
    let finished = fixture.run(Process { timeout: Some(limit), ..fixture.shell("sleep 600 &") }).await;
    assert_eq!(finished.ending, Ending::TimedOut(limit));
}

#[tokio::test]
async fn stopping_kills_the_group_even_if_it_ignores_the_request() {
    let fixture = Fixture::new();
    let stop_when_ready = async {
        until(|| fixture.path("ready").exists()).await;
        fixture.stop.cancel();
    };
    let (finished, ()) =
        tokio::join!(fixture.run(fixture.shell(&format!("trap '' TERM; {SLEEPER}"))), stop_when_ready);
    assert_eq!(finished.ending, Ending::Stopped);
    until_dead(&fixture.path("pid")).await;
}

#[tokio::test]
async fn an_attached_process_dies_with_its_future() {
    let fixture = Fixture::new();
    tokio::select! {
        finished = fixture.run(fixture.shell(SLEEPER)) => panic!("{finished:?}"),
        () = until(|| fixture.path("ready").exists()) => {}
    }
    until_dead(&fixture.path("pid")).await;
}

#[tokio::test]
async fn the_log_is_live_and_masked() {
    let fixture = Fixture::new();
    let mut process =
        fixture.shell("echo key=sesame; until [ -e go ]; do sleep 0.01; done; printf sesame >&2");
    process.masker.add("sesame");
    process.log = Some(fixture.path("logs/task"));
    let log = || fs::read_to_string(fixture.path("logs/task")).unwrap_or_default();
    let release = async {
        until(|| log() == "key=***\n").await;
        fs::write(fixture.path("go"), "").unwrap();
    };
    let (finished, ()) = tokio::join!(fixture.run(process), release);
    assert_eq!((finished.stdout, finished.stderr), ("key=sesame\n".into(), "***".into()));
    assert_eq!(log(), "key=***\n***");
}

#[tokio::test]
async fn an_orphan_is_adopted_and_its_ledger_then_removed() {
    let fixture = Fixture::new();
    fixture
        .orphan("echo before; touch ready; until [ -e go ]; do sleep 0.01; done; echo after; exit 4")
        .await;
    fs::write(fixture.path("go"), "").unwrap();
    let finished = fixture.adopt(boot_id()).await.unwrap();
    assert_eq!((finished.ending, finished.stdout), (Ending::Exited(4), "before\nafter\n".into()));

    fixture.supervisor.settle("t");
    until(|| Ledger::all(&fixture.path("run")).unwrap().is_empty()).await;
}

#[tokio::test]
async fn an_orphan_can_be_stopped() {
    let fixture = Fixture::new();
    fixture.orphan(SLEEPER).await;
    fixture.stop.cancel();
    assert_eq!(fixture.adopt(boot_id()).await.unwrap().ending, Ending::Stopped);
    until_dead(&fixture.path("pid")).await;
}

#[tokio::test]
async fn an_orphan_that_is_killed_was_interrupted() {
    let fixture = Fixture::new();
    fixture.orphan("touch ready; until [ -e go ]; do sleep 0.01; done; kill -9 $$").await;
    fs::write(fixture.path("go"), "").unwrap();
    assert_eq!(fixture.adopt(boot_id()).await.unwrap().ending, Ending::Interrupted);
}

#[tokio::test]
async fn silence_proves_nothing_after_a_restart_of_the_machine() {
    let fixture = Fixture::new();
    for records in [&[][..], &[Record::Asked]] {
        fixture.dead_ledger(records);
        assert_eq!(fixture.adopt(boot_id()).await, None);
        fixture.dead_ledger(records);
        assert_eq!(fixture.adopt("earlier").await, Some(Ending::Interrupted.into()));
    }
}

#[tokio::test]
async fn half_a_result_is_no_result() {
    let fixture = Fixture::new();
    let starting = Record::Starting { session: i32::MAX, at: 0 };
    let segment = fixture.dead_ledger(&[Record::Asked, starting, Record::Ended(Ending::Exited(0).into())]);
    assert_eq!(fixture.adopt("earlier").await, Some(Ending::Exited(0).into()));

    let whole = fs::read(segment.path()).unwrap();
    fs::write(segment.path(), &whole[..whole.len() - 1]).unwrap();
    assert_eq!(fixture.adopt(boot_id()).await, Some(Ending::Interrupted.into()));
}

#[tokio::test]
async fn a_ledger_keeps_only_the_segments_that_are_needed() {
    let fixture = Fixture::new();
    let chatty = || fixture.shell("yes | head -c 60000");
    let first = fixture.supervisor.run("t", chatty(), &fixture.stop).await.unwrap();
    for _ in 0..20 {
        fixture.run(chatty()).await;
    }
    let [ledger] = &Ledger::all(&fixture.path("run")).unwrap()[..] else { panic!("not one ledger") };
    assert_eq!(fs::read_dir(ledger.folder()).unwrap().count(), 3, "the lock, the first segment and the last");
    assert_eq!(fixture.adopt(boot_id()).await, Some(first));
}

#[test]
fn a_sweep_spares_what_is_awaited() {
    let fixture = Fixture::new();
    let ledger = fixture.dead_ledger(&[Record::Asked]).ledger();
    fs::File::open(ledger.folder()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fixture.supervisor.sweep(|ticket| ticket == "t").unwrap();
    assert!(ledger.folder().exists());
    while ledger.folder().exists() {
        // A process that another test is spawning may hold the lock for an instant.
        fixture.supervisor.sweep(|_| false).unwrap();
    }
}
