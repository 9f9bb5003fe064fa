use std::time::Duration;

use taskflow_testkit::{Latch, Reply, Server, refused_address};
use url::Url;

use super::*;

async fn fetch(url: &str) -> Result<Response, HttpError> {
    send(get(&url.parse().unwrap())?).await
}

#[tokio::test]
async fn a_refused_connection_is_transient_unsent_and_hides_the_path() {
    let error = fetch(&format!("http://{}/hooks/s3cret?key=s3cret", refused_address())).await.unwrap_err();
    assert!(error.is_transient() && error.is_unsent(), "{error}");
    assert!(!format!("{error} {error:?}").contains("s3cret"));
}

#[tokio::test]
async fn a_dropped_connection_may_have_been_acted_on() {
    let server = Server::scripted([Reply::hang_up()]);
    let error = fetch(&server.url("/")).await.unwrap_err();
    assert!(error.is_transient() && !error.is_unsent(), "{error}");
}

#[tokio::test]
async fn a_stalled_answer_times_out() {
    let server = Server::scripted([Reply::ok("late").held_by(&Latch::default())]);
    let request = get(&server.url("/").parse().unwrap()).unwrap().timeout(Duration::from_millis(20));
    assert!(matches!(send(request).await, Err(HttpError::TimedOut { .. })));
}

#[tokio::test]
async fn an_oversized_body_is_refused() {
    let server = Server::start(|_| Reply::ok(vec![0; MAX_BODY_BYTES + 1]));
    assert!(matches!(fetch(&server.url("/")).await, Err(HttpError::TooLarge { .. })));
}

#[tokio::test]
async fn a_redirect_is_returned_not_followed() {
    let server = Server::scripted([Reply::redirect("/elsewhere")]);
    assert_eq!(fetch(&server.url("/")).await.unwrap().status, StatusCode::FOUND);
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn retry_after_is_seconds_or_a_date() {
    let now = "2026-03-02T08:00:00Z".parse().unwrap();
    for (value, seconds) in [
        ("7", Some(7)),
        ("Mon, 02 Mar 2026 08:01:30 GMT", Some(90)),
        ("Mon, 02 Mar 2026 07:00:00 GMT", Some(0)),
        ("-1", None),
        ("soon", None),
    ] {
        let server = Server::scripted([Reply::status(429).header("Retry-After", value)]);
        let response = fetch(&server.url("/")).await.unwrap();
        assert_eq!(response.retry_after(now), seconds.map(Duration::from_secs), "{value}");
    }
}

#[tokio::test]
async fn a_public_request_never_reaches_this_machine() {
    let server = Server::scripted([Reply::ok("private")]);
    let port = server.address().port();
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let url: Url = format!("http://{host}:{port}/").parse().unwrap();
        assert!(matches!(get_public(&url).await, Err(HttpError::Private { .. })), "{host}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_name_that_turns_private_after_the_check_is_refused_on_connecting() {
    let server = Server::scripted([Reply::ok("private")]);
    let url: Url = format!("http://localhost:{}/", server.address().port()).parse().unwrap();
    let unchecked = client::shared(&url, Route::PublicOnly).unwrap().get(url);
    assert!(matches!(send(unchecked).await, Err(HttpError::Private { .. })));
}

#[test]
fn private_ranges_are_told_from_public_ones() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.8.8.8 169.254.1.1 172.16.0.1 192.168.1.1 224.0.0.1 \
        :: ::1 fc00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::1";
    for ip in private.split_whitespace() {
        assert!(!is_public(ip.parse().unwrap()), "{ip}");
    }
    for ip in ["203.0.113.7", "172.32.0.1", "2001:db8::1", "::ffff:203.0.113.7"] {
        assert!(is_public(ip.parse().unwrap()), "{ip}");
    }
}
