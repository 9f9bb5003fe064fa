use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, from_value, json};
use taskflow_core::{Env, Failure, FailureKind, Period};
use tokio::sync::Barrier;

use super::{BrowserCheck, Check, Kind, Need, Probe, Report, Status, local, run};

fn check(value: Value) -> Check {
    from_value(value).unwrap()
}

fn passing(target: &str) -> Probe<'static> {
    Probe::known("feed", target, Ok("answers".into()))
}

fn failing(target: &str) -> Probe<'static> {
    Probe::known("feed", target, Err(Failure::permanent("it is gone; remove it")))
}

fn statuses(report: &Report) -> Vec<Status> {
    report.checks.iter().map(|finding| finding.status).collect()
}

#[test]
fn each_kind_is_read() {
    let user = BrowserCheck::User("http://127.0.0.1:9222".parse().unwrap());
    for (written, kind) in [
        (json!({"env": ["A", "B"]}), Kind::Env(vec!["A".into(), "B".into()])),
        (json!({"bin": "jq", "optional": true, "timeout": "5s"}), Kind::Bin(vec!["jq".into()])),
        (json!({"tcp": "[::1]:5432"}), Kind::Tcp(vec!["[::1]:5432".into()])),
        (json!({"browser": true}), Kind::Browser(BrowserCheck::Managed)),
        (json!({"browser": "User"}), Kind::Browser(user)),
        (json!({"tool": "llm-task"}), Kind::Tool(vec!["llm-task".into()])),
        (json!({"model": true}), Kind::Model(Vec::new())),
        (json!({"failure_destination": true}), Kind::FailureDestination),
        (json!({"failure_destination": false}), Kind::Off),
        (json!({"run": "test -d data"}), Kind::Run("test -d data".into())),
    ] {
        assert_eq!(check(written).kind, kind);
    }
}

#[test]
fn a_mistake_in_a_check_is_named() {
    for (written, advice) in [
        (json!("QUOTES_KEY"), "one of the keys env, bin"),
        (json!({"env": "A", "bin": "jq"}), "are two checks"),
        (json!({"env": "$QUOTES_KEY"}), "without `$`"),
        (json!({"env": "A", "status": 200}), "unknown field `status`"),
        (json!({"tcp": "db.internal"}), "HOST:PORT"),
        (json!({"http": "api.example/health"}), "starts with https://"),
        (json!({"quota": "https://api.example"}), "`header: NAME` or `field: PATH`"),
        (json!({"failure_destination": "slack:C0OPS"}), "`on_failure`"),
        (json!({"bin": "jq", "timeout": "soon"}), "`timeout`: "),
    ] {
        let error = from_value::<Check>(written).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}

#[tokio::test]
async fn every_failure_is_reported_at_once_with_its_fix() {
    let advised = failing("c").tuned_by(&check(json!({"env": "A", "fix": "ask ops"})));
    let optional = failing("d").tuned_by(&check(json!({"env": "A", "optional": true})));
    let report = run(vec![failing("a"), passing("b"), passing("b"), advised, optional]).await;
    assert_eq!(report.summary(), "1 passed, 1 warning, 2 failed");
    assert_eq!(
        json!(report.checks[0]),
        json!({"kind": "feed", "target": "a", "status": "failed", "detail": "it is gone", "fix": "remove it"})
    );
    let message =
        "2 of 4 checks failed:\n  feed a: it is gone; remove it\n  feed c: it is gone; remove it; ask ops";
    assert_eq!(report.failure(), Some(Failure::new(FailureKind::Preflight, message)));
}

#[tokio::test]
async fn a_group_fails_only_if_all_of_it_does() {
    let within = |group: &str, probe: Probe<'static>| probe.need(Need::OneOf(group.into()));
    let probes =
        vec![within("news", failing("a")), within("news", passing("b")), within("quotes", failing("c"))];
    assert_eq!(statuses(&run(probes).await), [Status::Warning, Status::Passed, Status::Failed]);
}

#[tokio::test]
async fn probes_run_side_by_side() {
    let all_started = &Barrier::new(3);
    let meet = move || async move { Ok(all_started.wait().await.is_leader().to_string()) };
    assert!(run((0..3).map(|number| Probe::new("run", number, meet)).collect()).await.ok);
}

#[tokio::test]
async fn only_a_passing_fault_is_asked_about_again() {
    for (kind, status, asked) in
        [(FailureKind::Transient, Status::Passed, 2), (FailureKind::Permanent, Status::Failed, 1)]
    {
        let count = &AtomicUsize::new(0);
        let flaky = Probe::new("http", "api", move || async move {
            let is_first = count.fetch_add(1, Ordering::SeqCst) == 0;
            if is_first { Err(Failure::new(kind, "down")) } else { Ok("up".into()) }
        });
        assert_eq!((statuses(&run(vec![flaky]).await), count.load(Ordering::SeqCst)), (vec![status], asked));
    }
}

#[tokio::test]
async fn a_silent_probe_runs_out_of_time() {
    let silent = Probe::new("tcp", "db", std::future::pending).timeout(Period(Duration::from_millis(5)));
    assert!(run(vec![silent]).await.checks[0].detail.starts_with("it gave no answer within"));
}

#[test]
fn an_http_answer_is_judged_by_its_status() {
    let judge = |mut keys: Value, status| {
        keys["http"] = "https://api.example/me".into();
        let Kind::Http(http) = check(keys).kind else { panic!("not an http check") };
        http.judge(status)
    };
    assert_eq!(judge(json!({}), 204).unwrap(), "answers 204");
    assert!(judge(json!({"status": [200, 405]}), 405).is_ok());
    assert!(judge(json!({"status": 204}), 200).is_err());
    assert!(judge(json!({}), 503).unwrap_err().is_transient());
    assert!(judge(json!({}), 401).unwrap_err().message.contains("give it credentials"));
    assert!(
        judge(json!({"headers": {"X-Key": {"env": "K"}}}), 401).unwrap_err().message.contains("were refused")
    );
}

#[test]
fn a_quota_is_read_from_a_header_or_a_field() {
    let judge = |mut keys: Value, status| {
        keys["quota"] = "https://api.example/limits".into();
        let Kind::Quota(quota) = check(keys).kind else { panic!("not a quota check") };
        let header = |name: &str| (name == "x-left").then(|| "40".to_owned());
        quota.judge(status, header, br#"{"rate": {"left": "0"}}"#).unwrap_or_else(|failure| failure.message)
    };
    assert_eq!(judge(json!({"header": "x-left", "min": 40}), 200), "40 left");
    assert!(judge(json!({"header": "x-left", "min": 41}), 200).starts_with("40 left, and a run needs 41"));
    assert!(judge(json!({"header": "x-left"}), 401).starts_with("it answered 401"));
    assert!(judge(json!({"field": "rate.left"}), 403).starts_with("0 left"));
    assert!(judge(json!({"field": "rate"}), 200).contains("no number in the field `rate`"));
}

#[tokio::test]
async fn variables_programs_and_ports_are_found_or_missed() {
    let (env, dir) = (Env::from_iter([("SET", "k-123"), ("EMPTY", "")]), tempfile::tempdir().unwrap());
    assert_eq!(local::variable("SET", &env).unwrap(), "is set");
    assert!(local::variable("EMPTY", &env).is_err());

    std::fs::write(dir.path().join("report.sh"), "").unwrap();
    assert!(local::program("sh", &env, dir.path()).unwrap().ends_with("/sh"));
    assert!(local::program("./report.sh", &env, dir.path()).unwrap_err().message.contains("executable"));

    let server = taskflow_testkit::Server::scripted([]);
    assert!(local::port(&server.address().to_string()).await.is_ok());
    assert!(local::port(&taskflow_testkit::refused_address().to_string()).await.unwrap_err().is_transient());
}
