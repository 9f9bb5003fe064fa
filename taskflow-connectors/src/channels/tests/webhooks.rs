use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{Setup, message, sample};
use crate::channels::Content;

#[tokio::test]
async fn a_briefing_arrives_as_json_with_its_text_and_a_key() {
    let server = Server::scripted([Reply::json(&json!({"id": 7}))]);
    let ids = Setup::bare().send(&format!("webhook:{}", server.url("/in")), &sample()).await.unwrap();
    let request = server.wait_for(1);
    assert_eq!(ids, [Some("7".to_owned())]);
    assert_eq!(request.header("idempotency-key"), Some("id"));
    assert_eq!(request.json()["points"][1]["sources"][0]["sourceUrl"], "https://bank.example/minutes");
    assert_eq!(request.json()["text"], sample().to_text());
}

#[tokio::test]
async fn a_named_webhook_is_signed_and_its_address_stays_out_of_errors() {
    let server = Server::scripted([Reply::status(404).body("no route /s3cret-path")]);
    let named = json!({"archive": {"webhook": {"env": "U"}, "secret": {"env": "S"}, "token": {"env": "T"}}});
    let url = server.url("/s3cret-path");
    let setup = Setup::new(json!({}), named, &[("U", &url), ("S", "whsec_a2V5"), ("T", "bearer-token")]);
    let error = setup.send("archive", &message(Content::Json(json!({"depth": 3})))).await.unwrap_err();
    assert!(error.message.ends_with("404 Not Found: no route /***"), "{error}");

    let request = server.wait_for(1);
    assert_eq!(request.text(), r#"{"depth":3}"#);
    assert_eq!(request.header("authorization"), Some("Bearer bearer-token"));
    assert_eq!(request.header("webhook-timestamp"), Some("1772452800"));
    // printf 'id.1772452800.{"depth":3}' | openssl dgst -sha256 -hmac key -binary | base64
    assert_eq!(request.header("webhook-signature"), Some("v1,U5TEQ5qz5fBUKOBM1/dGUL0cP5S6kzFsWnkSpA1WdIc="));
}
