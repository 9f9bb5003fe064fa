use taskflow_testkit::{Reply, Server};

use super::{Office, hook, letter, received, watch};
use crate::alerts::{self, Alert, Kind};
use crate::outbox;

impl Office {
    async fn fail(&self, ops: &Server, cause: &str) -> bool {
        let (watch, alert) = (watch(ops), Alert::new(Kind::Failed, cause).at_step("fetch"));
        let told = self.write(move |tx| alerts::raise(tx, &watch, alert)).await;
        self.flush().await;
        told
    }

    async fn succeed(&self) -> bool {
        let told = self.write(|tx| alerts::clear(tx, "job:1")).await;
        self.flush().await;
        told
    }
}

#[tokio::test]
async fn each_cause_is_told_once_and_so_is_recovery() {
    let (office, ops) = (Office::new(), Server::scripted([Reply::ok("")]));
    assert!(!office.succeed().await);
    for (cause, is_news) in [
        ("the feed answered 503 at 07:00:01 (request a81f3)", true),
        ("the feed answered 503 at 07:05:09 (request 99c0d)", false),
        ("the feed answered 401 at 07:10:00 (request 1b2c3)", true),
        ("the feed answered 503 at 07:15:00 (request 7e7e7)", false),
    ] {
        assert_eq!(office.fail(&ops, cause).await, is_news, "{cause}");
    }
    assert!(office.succeed().await && !office.succeed().await);
    assert!(office.fail(&ops, "the feed answered 503 at 08:00:00 (request 12345)").await);
    assert_eq!(received(&ops, "kind"), ["alert", "alert", "recovery", "alert"]);
    assert_eq!(ops.requests()[2].json()["failures"], 4);
}

#[tokio::test]
async fn an_alert_that_reached_nobody_is_raised_again() {
    let (office, ops) = (Office::new(), Server::scripted([Reply::status(403), Reply::ok("")]));
    for is_news in [true, true, false] {
        assert_eq!(office.fail(&ops, "no route").await, is_news);
    }
}

#[tokio::test]
async fn a_queued_letter_that_fails_alerts_once_although_its_runs_succeed() {
    let readers = Server::scripted([Reply::status(410), Reply::status(410), Reply::ok("")]);
    let (office, ops) = (Office::new(), Server::scripted([Reply::ok("")]));
    for day in ["Monday", "Tuesday", "Wednesday"] {
        let letter = letter(day, [hook(&readers)]).watched(watch(&ops));
        office.write(move |tx| outbox::enqueue(tx, &letter)).await;
        office.succeed().await;
    }
    assert_eq!(received(&ops, "kind"), ["alert", "recovery"]);
    assert_eq!(ops.requests()[0].json()["next"][0], "taskflow tasks retry run");
}
