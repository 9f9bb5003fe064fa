use std::sync::Arc;
use std::time::Duration;

use futures_util::stream;
use serde_json::json;
use taskflow_connectors::channels::{Content, Message};
use taskflow_core::flows::{FlowError, NotifyPolicy, Window};
use taskflow_core::tasks::{self, DeliveryStatus, Ending, NewTask, Runtime, TaskStatus};
use taskflow_core::{Briefing, Clock, Period};
use taskflow_testkit::{Latch, Reply, Server};

use super::{Office, hook, letter, received, start};
use crate::{Letter, Status, outbox, updates};

#[tokio::test]
async fn only_what_is_missing_is_sent_again() {
    let steady = Server::scripted([Reply::json(&json!({"id": "m1"}))]);
    let broken = Server::scripted([Reply::status(503), Reply::status(404), Reply::ok("")]);
    let (office, letter) = (Office::new(), letter("news", [hook(&steady), hook(&broken)]));
    office.post().send(&letter).await.unwrap();
    let worst = office.write(|tx| outbox::outcome(tx, "run")).await.unwrap();
    assert_eq!((worst.status, worst.attempts), (Status::Failed, 2));

    office.write(|tx| outbox::retry(tx, &outbox::of_work(tx, "run")?, false)).await;
    let receipts = office.post().send(&letter).await.unwrap();
    assert!(receipts.iter().all(|receipt| receipt.status == Status::Delivered));
    assert!(receipts.iter().any(|receipt| receipt.message_ids == ["m1"]));
    assert_eq!((steady.requests().len(), broken.requests().len()), (1, 3));
}

#[tokio::test]
async fn a_long_message_goes_on_from_the_part_that_failed_at_the_chats_pace() {
    let sent = || Reply::json(&json!({"ok": true, "result": {"message_id": 7}}));
    let slow = json!({"ok": false, "description": "Too Many Requests", "parameters": {"retry_after": 30}});
    let chat = Server::scripted([sent(), Reply::status(429).json_body(&slow), sent()]);
    let office = Office::new().with_telegram(&chat);
    let text = ["a", "b", "c"].map(|letter| letter.repeat(3000)).join("\n\n");
    let receipts =
        office.post().send_to_the_end(&letter(&text, ["telegram:5".parse().unwrap()])).await.unwrap();
    let order: String = received(&chat, "text").iter().filter_map(|text| text.chars().next()).collect();
    assert_eq!((order.as_str(), receipts[0].status), ("abbc", Status::Delivered));
    assert_eq!(office.elapsed(), Duration::from_secs(1 + 30 + 1));
}

#[tokio::test]
async fn doubt_is_resolved_only_with_a_receiver_that_deduplicates() {
    for (deduplicates, status, requests) in [(false, Status::Unknown, 1), (true, Status::Delivered, 2)] {
        let server = Server::scripted([Reply::hang_up(), Reply::ok("")]);
        let mut office = Office::new();
        let desk = json!({"desk": {"to": hook(&server), "deduplicates": deduplicates}});
        office.named = serde_json::from_value(desk).unwrap();
        let receipts = office.post().send(&letter("news", ["desk".parse().unwrap()])).await.unwrap();
        let seen = server.requests();
        assert_eq!((receipts[0].status, seen.len()), (status, requests));
        assert_eq!(seen[0].header("idempotency-key"), seen[requests - 1].header("idempotency-key"));
    }
}

#[tokio::test]
async fn queued_letters_keep_their_order_and_go_once_between_two_senders() {
    let server = Server::scripted([Reply::status(503).header("Retry-After", "60"), Reply::ok("")]);
    let office = Office::new();
    for text in ["first", "second", "first"] {
        let letter = letter(text, [hook(&server)]);
        office.write(move |tx| outbox::enqueue(tx, &letter)).await;
    }
    office.flush().await;
    office.clock.advance(Duration::from_mins(1));
    tokio::join!(office.flush(), office.flush());
    assert_eq!(received(&server, "text"), ["first", "first", "second"]);
}

#[tokio::test]
async fn a_stalled_receiver_holds_up_nobody_else() {
    let latch = Latch::default();
    let stalled = Server::scripted([Reply::ok("").held_by(&latch)]);
    let releasing = Server::start(move |_| {
        latch.release();
        Reply::ok("")
    });
    let office = Office::on(|clock| Arc::new(clock));
    let letters = [letter("first", [hook(&stalled)]), letter("second", [hook(&releasing)])];
    let wakeups = stream::unfold(letters.into_iter(), |mut letters| async {
        let letter = letters.next()?;
        office.write(move |tx| outbox::enqueue(tx, &letter)).await;
        Some(((), letters))
    });
    office.post().serve(wakeups).await.unwrap();
    let receipts = office.write(|tx| outbox::of_work(tx, "run")).await;
    assert_eq!(receipts.iter().map(|receipt| receipt.status).collect::<Vec<_>>(), [Status::Delivered; 2]);
}

#[tokio::test]
async fn notify_policies_decide_what_a_requester_hears() {
    for (notify_policy, heard) in [
        (NotifyPolicy::StateChanges, &["running", "succeeded"][..]),
        (NotifyPolicy::DoneOnly, &["succeeded"]),
        (NotifyPolicy::Silent, &[]),
    ] {
        let (office, server) = (Office::new(), Server::scripted([Reply::ok("")]));
        let requester_origin = Some(json!({"to": hook(&server)}));
        let new = NewTask { notify_policy, requester_origin, ..NewTask::running(Runtime::Subagent, "count") };
        let finished = office.store.write(move |tx| {
            let running = tasks::create(tx, new)?;
            let ended = tasks::finish(tx, &running.task_id, Ending::succeeded("42"))?;
            for letter in [&running, &ended].into_iter().filter_map(|task| updates::of_task(task, None)) {
                outbox::enqueue(tx, &letter)?;
            }
            Ok::<_, FlowError>(ended.task_id)
        });
        let task_id = finished.await.unwrap();
        office.flush().await;
        assert_eq!(received(&server, "status"), heard);
        let task = office.store.read(move |tx| tasks::get(tx, &task_id)).await.unwrap();
        assert_eq!(task.status, TaskStatus::Succeeded);
        assert_eq!(task.delivery_status == DeliveryStatus::Delivered, !heard.is_empty());
    }
}

#[tokio::test]
async fn briefings_are_kept_until_they_are_pruned() {
    let (office, server) = (Office::new(), Server::scripted([Reply::ok("")]));
    for title in ["Monday", "Tuesday"] {
        let (model, failed_sources) = ("extractive".to_owned(), Vec::new());
        let briefing =
            Briefing { title: title.into(), created_at: start(), points: vec![], model, failed_sources };
        let message = Some(Message::new("brief", start(), Content::Briefing(briefing)));
        office.post().send(&Letter { message, ..letter(title, [hook(&server)]) }).await.unwrap();
        office.clock.advance(Period::days(50).0);
    }
    let titles = async || {
        let editions = office.write(|tx| outbox::briefings(tx, Some("brief"), Window::default())).await.items;
        assert!(editions.iter().all(|edition| edition.receipts[0].status == Status::Delivered));
        editions.into_iter().map(|edition| edition.title).collect::<Vec<_>>()
    };
    assert_eq!(titles().await, ["Tuesday", "Monday"]);
    let before = Period::days(90).before(office.clock.now());
    office.write(move |tx| outbox::prune(tx, before)).await;
    assert_eq!(titles().await, ["Tuesday"]);
}
