use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use serde_json::{from_value, json};
use taskflow_core::FailureKind;
use taskflow_testkit::{Latch, Reply, Server};

use super::{Bench, rss_linking_to, titles};
use crate::sources::Collect;

fn feed() -> Reply {
    Reply::ok(rss_linking_to("https://news.example/rates"))
}

#[tokio::test]
async fn a_dead_source_is_named_without_its_query_and_the_rest_are_kept() {
    let (good, bad) = (Server::scripted([feed()]), Server::scripted([Reply::status(404)]));
    let sources = json!({"feed": [bad.url("/feed?token=s3cret"), good.url("/")]});
    let collected = Bench::new().collect(sources).await.unwrap();
    assert_eq!(titles(&collected.items), ["Rates held"]);
    assert_eq!(collected.failed[0].source, format!("{}/feed", bad.address()));
    assert!(collected.failed[0].reason.ends_with("answered 404 Not Found"));
}

#[tokio::test]
async fn a_passing_fault_is_tried_again() {
    let server = Server::scripted([Reply::status(503), feed()]);
    assert_eq!(Bench::new().items(json!({"feed": server.url("/")})).await.len(), 1);
}

#[tokio::test]
async fn a_stalled_source_is_a_transient_failure_after_its_timeout() {
    let server = Server::scripted([feed().held_by(&Latch::default())]);
    let failure =
        Bench::new().collect(json!({"feed": server.url("/"), "timeout": "50ms"})).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Transient);
    assert!(failure.message.contains("did not answer in time"), "{failure}");
}

#[tokio::test]
async fn an_unchanged_feed_is_not_downloaded_again() {
    let modified = "Mon, 02 Mar 2026 08:00:00 GMT";
    let first = feed().header("ETag", "\"v1\"").header("Last-Modified", modified);
    let (server, bench) = (Server::scripted([first, Reply::status(304)]), Bench::new());
    bench.items(json!({"feed": server.url("/")})).await;
    bench.clock.advance(Duration::from_hours(1));
    let items = bench.items(json!({"feed": server.url("/")})).await;
    assert_eq!(
        (titles(&items), items[0].retrieved_at.as_str()),
        (vec!["Rates held"], "2026-03-02T13:00:00Z")
    );
    let request = server.wait_for(2);
    assert_eq!(request.header("if-none-match"), Some("\"v1\""));
    assert_eq!(request.header("if-modified-since"), Some(modified));
}

#[tokio::test]
async fn a_long_retry_after_is_kept_across_runs() {
    let server = Server::scripted([Reply::status(429).header("Retry-After", "600"), feed()]);
    let (bench, source) = (Bench::new(), json!({"feed": server.url("/")}));
    for _ in 0..2 {
        let refusal = bench.refusal(source.clone()).await;
        assert!(refusal.contains("not to be called again before 2026-03-02T12:10:00Z"), "{refusal}");
    }
    assert_eq!(server.requests().len(), 1);
    bench.clock.advance(Duration::from_mins(10));
    assert_eq!(bench.items(source).await.len(), 1);
}

#[tokio::test]
async fn a_run_uses_the_answer_that_its_own_probe_fetched() {
    let (server, bench) = (Server::scripted([feed()]), Bench::new());
    let step: Collect = from_value(json!({"feed": server.url("/")})).unwrap();
    assert_eq!(bench.collector(Some("one")).probe(step.targets()[0]).await.unwrap(), "answers with 1 entry");
    bench.collector(Some("one")).collect(&step).await.unwrap();
    assert_eq!(server.requests().len(), 1);
    bench.collector(Some("two")).collect(&step).await.unwrap();
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_host_gets_four_requests_at_once_and_no_more() {
    let (open, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (four, peak) = (Barrier::new(4), Arc::clone(&most));
    let server = Server::start(move |_| {
        peak.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        four.wait();
        open.fetch_sub(1, Ordering::SeqCst);
        feed()
    });
    let feeds: Vec<_> = (0..12).map(|number| server.url(&format!("/{number}"))).collect();
    assert_eq!(Bench::new().items(json!({"feed": feeds})).await.len(), 12);
    assert_eq!(most.load(Ordering::SeqCst), 4);
}
