use serde_json::json;
use taskflow_testkit::{Registry, Reply, Server};

use super::{Desk, HELLO, assert_has, running};
use crate::{Error, Hub, Install, Published, Release, Status};

fn logged_in(registry: &Registry) -> Desk {
    Desk::new(HELLO).file("login.json", registry.login())
}

async fn publish(desk: &Desk, version: Option<&str>) -> Result<Published, Error> {
    desk.pack();
    let release = Release::prepare(&desk.path("out"), None, version, &desk.context)?;
    release.publish(&Hub::find(None, &desk.context.env)?).await
}

fn named(source: &str) -> Install {
    Install { source: source.into(), ..Install::default() }
}

#[tokio::test]
async fn versions_rise_only_when_the_files_change() {
    let registry = Registry::start();
    let desk = logged_in(&registry);
    let outcome = async |version| publish(&desk, version).await.map(|it| (it.status, it.version));
    assert_eq!(outcome(None).await.unwrap(), (Status::Published, "1.0.0".into()));
    assert_eq!(outcome(None).await.unwrap(), (Status::Unchanged, "1.0.0".into()));
    desk.write("src/main.lobster", running("echo again"));
    assert_has(outcome(Some("1.0.0")).await.unwrap_err(), "raise the version");
    assert_eq!(outcome(None).await.unwrap(), (Status::Published, "1.0.1".into()));

    desk.install(named("@desk/hello@1.0.0")).await.unwrap();
    assert_eq!(desk.read("shelf/hello/main.lobster"), HELLO);
    let latest = desk.install(Install { force: true, ..named("hello") }).await.unwrap();
    assert_eq!(latest.fingerprint, desk.pack().fingerprint);
}

#[tokio::test]
async fn a_missing_or_stale_login_names_the_fix() {
    let registry = Registry::start();
    for login in [json!({"registry": registry.url()}), json!({"registry": registry.url(), "token": "stale"})]
    {
        let desk = Desk::new(HELLO).file("login.json", login.to_string());
        assert_has(publish(&desk, None).await.unwrap_err(), "run `clawhub login`");
    }
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_and_an_error_hides_the_token() {
    let limited = Reply::status(429).header("Retry-After", "0");
    let server = Server::scripted([limited, Reply::status(400).body("no such token: my-token")]);
    let desk = Desk::new(HELLO)
        .file("login.json", json!({"registry": server.url(""), "token": "my-token"}).to_string());
    assert_has(publish(&desk, None).await.unwrap_err(), "400 Bad Request: no such token: ***");
}

#[tokio::test]
async fn a_flagged_skill_needs_force_and_malware_is_never_installed() {
    let registry = Registry::start();
    let desk = logged_in(&registry);
    assert_has(desk.install(named("hello")).await.unwrap_err(), "does not exist");
    publish(&desk, None).await.unwrap();
    let forced = || Install { force: true, ..named("hello") };
    registry.flag(true, true);
    assert_has(desk.install(forced()).await.unwrap_err(), "blocked as malware");
    registry.flag(true, false);
    assert_has(desk.install(named("hello")).await.unwrap_err(), "flagged as suspicious");
    assert_eq!(desk.shelf().find("hello"), None);
    desk.install(forced()).await.unwrap();
}
