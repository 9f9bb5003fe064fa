//! Sharing a workflow: `pack`, `publish` and `install`.

use serde_json::json;
use taskflow_testkit::Registry;

use crate::sandbox::Sandbox;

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
