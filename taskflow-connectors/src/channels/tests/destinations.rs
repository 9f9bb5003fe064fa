use proptest::prelude::*;
use serde_json::json;

use super::Setup;
use crate::channels::{Content, Destination, Recipients};

#[test]
fn spellings_are_normalised() {
    for (written, shown) in [
        (" STDOUT ", "stdout"),
        ("Slack: channel:C123", "slack:C123"),
        ("slack:#markets", "slack:#markets"),
        ("telegram:-100123:topic:7", "telegram:-100123:topic:7"),
        ("discord:channel:42", "discord:42"),
        ("email:desk@example.com", "email:desk@example.com"),
        ("openclaw:matrix:!room:example.com", "openclaw:matrix:!room:example.com"),
        ("file:out/{date} 100%%.md", "file:out/{date} 100%%.md"),
        ("ops", "ops"),
    ] {
        assert_eq!(written.parse::<Destination>().unwrap().to_string(), shown);
    }
    assert_eq!(Destination::from_openclaw("slack", "channel:C1").unwrap().to_string(), "slack:C1");
    assert_eq!(Destination::from_openclaw("signal", "+1555").unwrap().to_string(), "openclaw:signal:+1555");
}

#[test]
fn unusable_targets_are_refused_with_the_right_form() {
    for (written, advice) in [
        ("", "not a destination"),
        ("slak:C1", "slack:CHANNEL"),
        ("https://example.com/s3cret", "webhook:URL"),
        ("slack:", "slack:C0123456789"),
        ("slack:https://hooks.example/s3cret", "slack_webhook = "),
        ("telegram:desk", "telegram:@channel"),
        ("discord:#general", "numeric id"),
        ("email:a@example.com\r\nBcc: b@example.com", "one address"),
        ("webhook:ftp://example.com/s3cret", "https://"),
        ("file:out/", "file:PATH"),
        ("file:100%", "%% a percent sign"),
        ("openclaw:signal", "CHANNEL:TARGET"),
    ] {
        let error = written.parse::<Destination>().unwrap_err().to_string();
        assert!(error.contains(advice) && !error.contains("s3cret"), "{written}: {error}");
    }
}

#[test]
fn webhooks_display_apart_and_without_their_secrets() {
    let shown = |url: &str| format!("{:?}", format!("webhook:{url}").parse::<Destination>().unwrap());
    let first = shown("https://me:s3cret@example.com/s3cret?key=s3cret");
    assert!(first.starts_with("webhook:example.com#") && !first.contains("s3cret"), "{first}");
    assert_ne!(first, shown("https://example.com/other"));
}

#[test]
fn recipients_are_one_or_many_and_never_repeat() {
    let read = |value| serde_json::from_value::<Recipients>(value).map_err(|error| error.to_string());
    assert_eq!(read(json!("stdout")).unwrap().as_slice().len(), 1);
    let many = read(json!(["slack:C1", "slack:channel:C1", {"to": "ops", "template": "t.md"}])).unwrap();
    assert_eq!(json!(many), json!([{"to": "slack:C1"}, {"to": "ops", "template": "t.md"}]));
    assert!(read(json!([])).unwrap_err().contains("at least one"));
    assert!(read(json!([{"slack": "C1"}])).unwrap_err().contains("no space after the colon"));
}

#[test]
fn opening_names_what_is_missing() {
    let accounts = json!({"slack": {"token": {"env": "UNSET_TOKEN"}}});
    let setup = Setup::new(accounts, json!({"ops": {}, "circle": {"to": "circle"}}), &[]);
    for (destination, advice) in [
        ("slack:C1", "UNSET_TOKEN is not set"),
        ("email:desk@example.com", "[channels.email]"),
        ("opps", "config.toml has circle, ops"),
        ("ops", "exactly one of"),
        ("circle", "not stdout or another name"),
    ] {
        let error = setup.open(destination).err().unwrap();
        assert!(error.message.contains(advice), "{error}");
    }
}

#[test]
fn silence_is_nothing_to_send() {
    for output in ["", " \n", "NO_REPLY\n", "\"NO_REPLY\"", "null", "[]"] {
        assert_eq!(Content::from_output(output), None, "{output:?}");
    }
    for text in ["NO_REPLY came from the bank", "1.50", "true"] {
        assert_eq!(Content::from_output(text), Some(Content::Text(text.to_owned())));
    }
}

proptest! {
    #![proptest_config(super::seeded(256))]

    #[test]
    fn whatever_parses_survives_storage(text in "(file|slack|telegram|discord|email|openclaw|webhook)?:?(https://|@|-)?[a-c0-9%:@./é ]{0,12}") {
        if let Ok(destination) = text.parse::<Destination>() {
            prop_assert_eq!(serde_json::from_value::<Destination>(json!(destination)).unwrap(), destination);
        }
    }
}
