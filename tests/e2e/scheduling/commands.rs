//! The `cron` commands, as a person and a program use them.

use serde_json::json;
use taskflow_testkit::Chats;

use super::{add, await_runs, backdate, prompts, runs, text, with_model};
use crate::sandbox::Sandbox;

#[test]
fn the_documented_line_adds_a_briefing_that_reaches_slack() {
    let workflow = "steps: [{id: brief, llm: {prompt: What moved markets?}}]";
    let chats = Chats::start();
    let (sandbox, model) = with_model(Sandbox::new(), r#""Rates held.""#);
    let sandbox = sandbox
        .file("market-brief.lobster", workflow)
        .config(format!("[channels.slack]\nbase_url = '{}/slack'", chats.url()));
    let line = r#"cron add --name "Market brief" --cron "0 7 * * 1-5" --tz America/New_York
        --session session:market-intel --workflow market-brief.lobster --message "Lead with rates."
        --announce --channel slack --to channel:C1234567890"#;
    let added = sandbox.run(line).ok().prints("on weekdays (America/New_York)").says("no daemon is running");
    assert_eq!(added.says("SLACK_BOT_TOKEN").stdout.matches("07:00:00 E").count(), 3);

    let job = sandbox.json("automations get 'market brief' --json");
    assert_eq!(job["schedule"], json!({"kind": "cron", "expr": "0 7 * * 1-5", "tz": "America/New_York"}));
    assert_eq!(job["delivery"], json!({"mode": "announce", "channel": "slack", "to": "C1234567890"}));
    assert_eq!((&job["sessionTarget"], &job["status"]), (&json!("session:market-intel"), &json!("idle")));

    sandbox.run("cron run 'Market brief'").exits(1).prints("SLACK_BOT_TOKEN");
    assert!(prompts(&model).is_empty());
    let sandbox = sandbox.env("SLACK_BOT_TOKEN", Chats::TOKEN);
    let ran = sandbox.json("cron run 'Market brief' --wait --json");
    assert_eq!(
        (&ran["completionStatus"], &ran["run"]["deliveryStatus"]),
        (&json!("succeeded"), &json!("delivered"))
    );
    assert!(matches!(&chats.posts()[..], [post] if post.contains("Rates held.")), "{:?}", chats.posts());
    assert!(
        prompts(&model)[0].contains("Lead with rates.") && prompts(&model)[0].contains("America/New_York")
    );
    assert_eq!(sandbox.json("cron show 'Market brief' --json")["nextRunAtMs"], job["nextRunAtMs"]);
}

#[test]
fn what_cannot_work_is_refused_by_name_and_adds_nothing() {
    let sandbox = Sandbox::new()
        .file("needs.lobster", "args: {city: {required: true}}\nsteps: [{id: a, run: 'true'}]")
        .file("news.lobster", "steps: [{id: a, stdin: '[]', provenance: {new_only: true}}]");
    for (flags, advice) in [
        ("--every 1h --message hi --thinking high", "lacks OpenClaw's --thinking"),
        ("--every 1h --message hi --light-context", "lacks OpenClaw's --light-context"),
        ("--on-exit ./build --message hi", "lacks OpenClaw's --on-exit"),
        ("--every 1h --command true --announce", "--channel slack --to"),
        ("--every 1h --command true --to nobody", "no destination is named `nobody`"),
        ("--every 1h --command true --session current", "use `session:ID`"),
        ("--every 1h --command true --model openai/gpt-4o", "for a --message alone"),
        ("--every 1h --tz UTC --command true", "takes no `tz`"),
        ("--cron '0 0 30 2 *' --command true", "never comes"),
        ("--at 2020-01-01T00:00:00Z --command true", "has passed"),
        ("--every 1h", "say what the job does"),
        ("--command true", "say when the job runs"),
        ("--every 1h --command-argv '[]'", "is empty"),
        ("--every 1h --workflow missing.lobster", "missing.lobster"),
        ("--every 1h --workflow needs.lobster", "city"),
        ("--every 1h --workflow news.lobster", "--session session:NAME"),
    ] {
        assert_ne!(sandbox.run(&format!("cron add {flags}")).says(advice).code, Some(0), "{flags}");
    }
    assert_eq!(sandbox.json("cron list --all --json")["total"], 0);
    assert_eq!(sandbox.run("cron show job --json").exits(1).json()["ok"], false);
}

#[test]
fn the_zone_is_plain_to_see_and_an_uneven_step_is_pointed_out() {
    let sandbox = Sandbox::new().env("TZ", "Asia/Tokyo");
    sandbox
        .run("cron add '0 13 * * *' 'Write the digest'")
        .ok()
        .prints("(Asia/Tokyo)")
        .prints("13:00:00 JST");
    sandbox.run("cron add --cron '*/59 * * * *' --command true").ok().says("use `every: 59m`");
}

#[test]
fn next_follows_the_zone_through_its_clock_changes() {
    let next = |cron: &str, after: &str| {
        Sandbox::new().json(&format!(
            "cron next --json --count 2 --tz America/New_York --cron '{cron}' --after {after}"
        ))
    };
    assert_eq!(
        next("0 9 * * *", "2027-03-13"),
        json!(["2027-03-13T09:00:00-05:00", "2027-03-14T09:00:00-04:00"])
    );
    assert_eq!(
        next("30 2 * * *", "2027-03-14"),
        json!(["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"])
    );
    assert_eq!(
        next("30 1 * * *", "2027-11-07"),
        json!(["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"])
    );
    assert_eq!(
        next("30 * * * *", "2027-11-07T05:00:00Z"),
        json!(["2027-11-07T01:30:00-04:00", "2027-11-07T01:30:00-05:00"])
    );
}

#[test]
fn an_edit_changes_only_what_it_names_and_a_declaration_is_made_once() {
    let sandbox = Sandbox::new();
    let flags = "--declaration-key probe --cron '0 7 * * *' --tz Europe/Oslo --command-env A=1 --to stdout";
    let first = add(&sandbox, &format!("{flags} --command old"));
    let again = add(&sandbox, &format!("{flags} --command probe"));
    assert_eq!((&first["created"], &again["created"]), (&json!(true), &json!(false)));
    assert_eq!(first["job"]["id"], again["job"]["id"]);

    let edited = sandbox.json("cron edit job --json --cron '0 8 * * *' --command new --disable");
    assert_eq!(edited["schedule"], json!({"kind": "cron", "expr": "0 8 * * *", "tz": "Europe/Oslo"}));
    assert_eq!(
        (&edited["payload"]["argv"][2], &edited["payload"]["env"]),
        (&json!("new"), &json!({"A": "1"}))
    );
    assert_eq!((&edited["delivery"]["to"], &edited["status"]), (&json!("stdout"), &json!("disabled")));
    sandbox.run("cron list").ok().says("--all for 1 disabled job");

    let enabled = sandbox.json("cron enable job --json");
    assert_eq!(sandbox.json("cron status --json")["nextWakeAtMs"], enabled["nextRunAtMs"]);
    sandbox.run(&format!("cron rm {}", &text(&enabled["id"])[..8])).ok();
    assert_eq!(sandbox.json("cron status --json")["jobs"], 0);
}

#[test]
fn a_change_reaches_a_running_daemon_and_a_one_time_job_leaves_only_its_history() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve("");
    add(&sandbox, "--at 1h --system-event 'Review the brief' --to file:reminders.md");
    sandbox.run("cron edit job --at 100ms").ok();
    assert_eq!(await_runs(&sandbox, "ok", 1)[0]["summary"], "Review the brief");
    super::await_text(&sandbox, "reminders.md", "Review the brief");
    assert_eq!(sandbox.json("cron list --all --json")["total"], 0);
    sandbox.run("sessions show main").ok().prints("Review the brief");
}

#[test]
fn a_backfill_is_previewed_and_runs_each_past_slot_with_its_own_date() {
    let workflow = "steps:
      - {id: a, run: 'echo $TASKFLOW_SLOT_DATE $TASKFLOW_SLOT $TASKFLOW_TRIGGER | tee -a log'}
      - {id: b, stdin: $a.stdout, deliver: 'file:{date}.md'}";
    let sandbox = Sandbox::new().file("w.lobster", workflow);
    add(&sandbox, "--cron '0 7 * * 1-5' --tz Pacific/Auckland --workflow w.lobster");
    let backfill = "cron backfill job --from 2026-03-06 --to 2026-03-09";
    sandbox.run(backfill).ok().prints("Mon 2026-03-09 07:00:00 NZDT").says("Add --yes to run 2 slots");
    assert_eq!(sandbox.read("log"), "");

    sandbox.run(&format!("{backfill} --yes")).ok();
    sandbox.run(&format!("{backfill} --yes")).ok().says("No slot in that range is left");
    assert_eq!(
        sandbox.read("log"),
        "2026-03-06 2026-03-05T18:00:00Z backfill\n2026-03-09 2026-03-08T18:00:00Z backfill\n"
    );
    assert!(sandbox.read("2026-03-09.md").contains("2026-03-08T18:00:00Z"));
}

#[test]
fn run_due_takes_the_slot_that_is_due_and_no_other() {
    let sandbox = Sandbox::new();
    add(&sandbox, "--every 1h --command 'echo fine'");
    let not_due = json!({"ok": true, "ran": false, "reason": "not-due"});
    assert_eq!(sandbox.json("cron run job --due --json"), not_due);
    backdate(&sandbox, 90);
    assert_eq!(sandbox.json("cron run job --due --json")["run"]["trigger"], "schedule");
    assert_eq!(sandbox.json("cron run job --due --json"), not_due);

    assert_eq!(runs(&sandbox).len(), 2);
    for filter in ["--status missed", "--status skipped", "--query FINE"] {
        assert_eq!(sandbox.json(&format!("cron runs job --json {filter}"))["total"], 1, "{filter}");
    }
    assert_eq!(sandbox.json("cron runs --id job --json --limit 1")["nextOffset"], 1);
}
