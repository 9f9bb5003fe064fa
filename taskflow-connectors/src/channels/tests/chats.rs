use std::time::Duration;

use serde_json::json;
use taskflow_testkit::{Chats, Reply, Server, refused_address};

use super::{Setup, TRANSIENT, UNRULY, briefing, message, point, sample};
use crate::channels::{Content, SendErrorKind};

const EVERY_CHAT: [&str; 5] = ["slack:C1", "slack-hook", "telegram:1", "discord:1", "discord-hook"];

#[tokio::test]
async fn an_acknowledgement_brings_the_message_id() {
    let chats = Chats::start();
    let setup = Setup::chats(&chats.url());
    let mut ids = Vec::new();
    for destination in EVERY_CHAT {
        ids.extend(setup.send(destination, &sample()).await.unwrap());
    }
    assert_eq!(json!(ids), json!(["1.000100", null, "3", "4", "5"]));
}

#[tokio::test]
async fn a_long_briefing_is_split_between_points() {
    let text = |n: usize| format!("Point {n}: {}", "😀 & more ".repeat(n % 4 * 10));
    let points = (0..120).map(|n| point(&text(n), &format!("https://bank.example/{n}/")));
    let long = briefing("Long", points.collect());
    for destination in EVERY_CHAT {
        let chats = Chats::start();
        Setup::chats(&chats.url()).send(destination, &long).await.unwrap();
        let posts = chats.posts();
        assert!(posts.len() > 1);
        for n in 0..120 {
            let holding: Vec<_> = posts.iter().filter(|post| post.contains(&format!("Point {n}:"))).collect();
            assert!(
                holding.len() == 1 && holding[0].contains(&format!("example/{n}/")),
                "{destination}: {n}"
            );
        }
    }
}

#[tokio::test]
async fn awkward_content_stays_within_every_limit() {
    let long_url = format!("https://bank.example/{}", "x".repeat(5000));
    let messages = [
        briefing(&"T".repeat(5000), vec![point(&UNRULY.repeat(60), &long_url)]),
        briefing("", (0..150).map(|_| point("a", "http://a.b")).collect()),
        message(Content::Text(format!("a\n\n\n\n{}e{}", "x\n\n".repeat(200), "\u{301}".repeat(5000)))),
        message(Content::Json(json!(vec![UNRULY; 100]))),
    ];
    let chats = Chats::start();
    for destination in ["slack:C1", "telegram:1", "discord:1"] {
        for message in &messages {
            assert!(Setup::chats(&chats.url()).send(destination, message).await.unwrap().len() > 1);
        }
    }
}

#[tokio::test]
async fn a_flood_is_refused_before_anything_is_sent() {
    let chats = Chats::start();
    let flood = message(Content::Text("line\n".repeat(100_000)));
    let error = Setup::chats(&chats.url()).send("discord:1", &flood).await.unwrap_err();
    assert!(error.message.contains("by email or to a file") && chats.posts().is_empty(), "{error}");
}

#[tokio::test]
async fn rate_limits_say_how_long_to_wait() {
    for destination in EVERY_CHAT {
        let chats = Chats::paced(|| 0);
        let setup = Setup::chats(&chats.url());
        setup.send(destination, &sample()).await.unwrap();
        let retry_after = Some(Duration::from_secs(1));
        let error = setup.send(destination, &sample()).await.unwrap_err();
        assert_eq!(error.kind, SendErrorKind::Transient { retry_after }, "{destination}");
    }
}

#[tokio::test]
async fn refusals_are_permanent_and_name_the_fix() {
    let chats = Chats::start();
    let mut setup = Setup::chats(&chats.url());
    for (token, target, advice) in [(Chats::TOKEN, Chats::MISSING, "'s id"), ("wrong-token", "1", "token")] {
        setup.env.set("TOKEN", token);
        for chat in ["slack", "telegram", "discord"] {
            let error = setup.send(&format!("{chat}:{target}"), &sample()).await.unwrap_err();
            assert!(error.kind == SendErrorKind::Permanent && error.message.contains(advice), "{error}");
        }
    }
    assert!(chats.posts().is_empty());
}

#[tokio::test]
async fn a_probe_checks_the_token_and_posts_nothing() {
    let chats = Chats::start();
    let mut setup = Setup::chats(&chats.url());
    for destination in EVERY_CHAT {
        setup.open(destination).unwrap().probe().await.unwrap();
    }
    setup.env.set("TOKEN", "wrong-token");
    for destination in ["slack:C1", "telegram:1", "discord:1"] {
        assert_eq!(
            setup.open(destination).unwrap().probe().await.unwrap_err().kind,
            SendErrorKind::Permanent
        );
    }
    assert!(chats.posts().is_empty());
}

#[tokio::test]
async fn only_a_definite_failure_may_be_retried() {
    let echo = format!("cannot POST /bot{}", Chats::TOKEN);
    for destination in EVERY_CHAT.into_iter().chain(["openclaw:signal:1"]) {
        for (reply, kind) in [
            (Reply::status(503).body(echo.clone()), TRANSIENT),
            (Reply::status(504), SendErrorKind::Unknown),
            (Reply::hang_up(), SendErrorKind::Unknown),
            (Reply::redirect("/elsewhere"), SendErrorKind::Permanent),
        ] {
            let server = Server::scripted([reply]);
            let error = Setup::chats(&server.url("")).send(destination, &sample()).await.unwrap_err();
            assert_eq!(error.kind, kind, "{destination}: {error}");
            assert!(destination != "telegram:1" || !error.message.contains(Chats::TOKEN), "{error}");
        }
        let closed = Setup::chats(&format!("http://{}", refused_address()));
        assert_eq!(closed.send(destination, &sample()).await.unwrap_err().kind, TRANSIENT);
    }
}

#[tokio::test]
async fn slack_s_200_is_not_an_acknowledgement() {
    for (reply, kind) in [
        (Reply::json(&json!({"ok": false, "error": "service_unavailable"})), TRANSIENT),
        (Reply::json(&json!({"ok": false, "error": "internal_error"})), SendErrorKind::Unknown),
        (Reply::ok("<html>Sign in to the network</html>"), SendErrorKind::Unknown),
    ] {
        let server = Server::scripted([reply]);
        assert_eq!(Setup::chats(&server.url("")).send("slack:C1", &sample()).await.unwrap_err().kind, kind);
    }
}

#[tokio::test]
async fn a_gateway_gets_markdown_and_its_generic_error_leaves_doubt() {
    let sent = json!({"ok": true, "result": {"details": {"ok": true, "messageId": "101"}}});
    let failed = json!({"ok": false, "error": {"type": "tool_error", "message": "tool execution failed"}});
    let server = Server::scripted([Reply::json(&sent), Reply::status(500).json_body(&failed)]);
    let setup = Setup::chats(&server.url(""));
    assert_eq!(setup.send("openclaw:signal:+1555", &sample()).await.unwrap(), [Some("101".to_owned())]);
    let call = server.wait_for(1).json();
    assert_eq!((&call["tool"], &call["args"]["target"]), (&json!("message"), &json!("+1555")));
    assert!(call["args"]["message"].as_str().unwrap().starts_with("**Market brief**\n"));
    assert_eq!(
        setup.send("openclaw:signal:+1555", &sample()).await.unwrap_err().kind,
        SendErrorKind::Unknown
    );
}
