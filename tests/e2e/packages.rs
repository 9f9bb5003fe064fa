//! Sharing a workflow: `pack`, `publish` and `install`.

use std::fs;

use jiff::Timestamp;
use serde_json::json;
use taskflow_testkit::Registry;

use crate::sandbox::{Sandbox, eventually};

const GREETER: &str = "
name: greeter
args: {who: {default: world}}
steps:
  - {id: greet, run: './greet ${who} | tee greeted.txt'}
";

fn logged_in(registry: &Registry) -> Sandbox {
    let sandbox = Sandbox::new().file("../login.json", registry.login());
    let login = sandbox.path("../login.json");
    sandbox.env("CLAWHUB_CONFIG_PATH", login.display())
}

fn with_packed_greeter(registry: &Registry) -> Sandbox {
    let sandbox =
        logged_in(registry).file("greeter.lobster", GREETER).file("greet", "#!/bin/sh\necho hello $1");
    sandbox.run("pack greeter.lobster --out skill").ok().prints("greet\n").says("taskflow publish skill");
    sandbox
}

/// Writes a feed of one new story, and gives the args that digest it into `digest.md`.
fn breaking_news(reader: &Sandbox, page: &str, story: &str) -> String {
    let url = format!("https://news.example/{page}");
    let item = json!({"id": url, "url": url, "title": story, "content_text": story, "date_published": Timestamp::now()});
    let feed = json!({"version": "https://jsonfeed.org/version/1.1", "title": "News", "items": [item]});
    reader.write("feed.json", feed.to_string());
    format!(
        "--arg feeds={} --arg to=file:{}",
        reader.path("feed.json").display(),
        reader.path("digest.md").display()
    )
}

#[test]
fn from_init_to_a_scheduled_briefing_on_another_machine() {
    let registry = Registry::start();
    let author = logged_in(&registry);
    author.run("init news-digest").ok();
    author.run("test").ok();
    let packed = author.json("pack news-digest.lobster --out skill --json");
    assert_eq!(packed["files"], json!(["SKILL.md", "news-digest.lobster", "news-digest.test.yaml"]));
    assert_eq!(author.json("publish skill --accept-license --json")["status"], "published");

    let reader = logged_in(&registry);
    assert_eq!(reader.json("install @desk/news-digest --json")["fingerprint"], packed["fingerprint"]);
    reader.run("test ../state/packages/news-digest").ok();
    let args = breaking_news(&reader, "rates", "The central bank held its rate at four percent.");
    reader.run(&format!("run news-digest {args}")).ok();
    assert!(reader.read("digest.md").contains("https://news.example/rates"));
    assert_eq!(reader.json("cron list --json")["jobs"], json!([]));

    let args = breaking_news(&reader, "harbour", "A storm closed the northern harbour to ferries.");
    reader.run(&format!("cron add --workflow news-digest --at 2s {args}")).ok();
    let _daemon = reader.serve("");
    eventually("the scheduled digest", || {
        reader.read("digest.md").contains("news.example/harbour").then_some(())
    });
}

#[test]
fn every_ready_briefing_packs_with_no_warning() {
    let sandbox = Sandbox::new();
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/workflows")).unwrap();
    for (index, file) in files.map(|entry| entry.unwrap().path()).enumerate() {
        if file.extension().is_some_and(|extension| extension == "lobster") {
            let packed = sandbox.json(&format!("pack '{}' --out {index} --json", file.display()));
            assert_eq!(packed["warnings"], json!([]), "{}", file.display());
        }
    }
}

#[test]
fn nothing_is_published_without_consent() {
    let registry = Registry::start();
    let author = with_packed_greeter(&registry);
    author.run("publish skill").exits(1).says("MIT-0").says("--accept-license");
    assert_eq!(author.json("publish skill --dry-run --json")["fileCount"], 3);
    assert!(registry.requests().is_empty());
}

#[test]
fn an_installed_package_runs_by_name_in_its_own_folder() {
    let registry = Registry::start();
    with_packed_greeter(&registry).run("publish skill --accept-license").ok().prints("@desk/greeter 1.0.0");

    let reader = logged_in(&registry);
    reader.run("install @desk/greeter").ok().prints("run: ./greet world | tee greeted.txt");
    let greeted = "../state/packages/greeter/greeted.txt";
    assert_eq!(reader.read(greeted), "");
    reader.run("preflight greeter").ok();
    assert_eq!(reader.json("run greeter --arg who=desk"), json!(["hello desk\n"]));
    assert_eq!(reader.read(greeted), "hello desk\n");
}

#[test]
fn a_channels_token_is_never_packed() {
    let workflow = "name: leaky\nsteps: [{id: a, run: echo open-sesame}]";
    let sandbox = Sandbox::new().file("leaky.lobster", workflow).env("SLACK_BOT_TOKEN", "open-sesame");
    let ran = sandbox.run("pack leaky.lobster --out skill").exits(1).says("leaky.lobster:2");
    assert!(!ran.stderr.contains("open-sesame") && !sandbox.path("skill").exists());
}
