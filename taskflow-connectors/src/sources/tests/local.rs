use std::process::Command;

use serde_json::json;

use super::{Bench, dates, titles};
use crate::sources::git::web_address;

impl Bench {
    fn git(&self, args: &[&str], date: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=editor", "-c", "user.email=editor@team.example"]).args(args);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_COMMITTER_DATE", date)
            .current_dir(self.dir.path());
        assert!(git.output().unwrap().status.success(), "git {args:?}");
    }

    fn commit(&self, path: &str, message: &str, date: &str) {
        self.write(path, message);
        self.git(&["init"], date);
        self.git(&["add", path], date);
        self.git(&["commit", "-m", message], date);
    }
}

const JANUARY: &str = "2026-01-05T10:00:00Z";
const MARCH: &str = "2026-03-01T10:00:00Z";

#[tokio::test]
async fn commits_link_to_their_remote_once_pushed() {
    let bench = Bench::new();
    bench.commit("docs/a.md", "Add a guide\n\nIt is\nwrapped.\n\nSigned-off-by: editor", JANUARY);
    bench.git(&["remote", "add", "origin", "https://ops:s3cret@git.example/team/app.git"], MARCH);
    bench.git(&["update-ref", "refs/remotes/origin/main", "HEAD"], MARCH);
    bench.commit("b.txt", "Fix a typo", MARCH);

    let items = bench.items(json!({"git": "."})).await;
    assert_eq!(titles(&items), ["Fix a typo", "Add a guide"]);
    assert_eq!(dates(&items), [Some(MARCH), Some(JANUARY)]);
    assert_eq!(items[1].content, "It is wrapped.");
    assert!(items[0].source_url.starts_with("file://"));
    assert!(items[1].source_url.starts_with("https://git.example/team/app/commit/"));
    assert_eq!(titles(&bench.items(json!({"git": "docs"})).await), ["Add a guide"]);
}

#[test]
fn a_remote_has_a_page_only_if_it_is_on_a_named_host() {
    for remote in ["git@git.example:team/app.git", "ssh://git@git.example:2222/team/app/"] {
        assert_eq!(web_address(remote).unwrap(), "https://git.example/team/app");
    }
    for remote in ["/srv/app.git", "../app", "file:///srv/app", "alias:team/app"] {
        assert_eq!(web_address(remote), None, "{remote}");
    }
}

#[tokio::test]
async fn a_folder_without_history_says_so() {
    let bench = Bench::new();
    bench.git(&["init"], MARCH);
    assert!(bench.refusal(json!({"git": "."})).await.contains("no git history"));
}

#[tokio::test]
async fn a_file_is_dated_by_its_front_matter_else_its_commit_else_its_last_change() {
    let bench = Bench::new();
    bench.commit("docs/a.md", "Old", JANUARY);
    bench.commit("docs/b.md", "Edited since", MARCH);
    bench.write("docs/b.md", "Edited");
    bench.write("docs/c.md", "---\ndate: 2025-12-24\n---\nStated");
    let edited = std::fs::File::open(bench.dir.path().join("docs/b.md")).unwrap();
    edited
        .set_modified("2026-03-02T08:00:00Z".parse::<jiff::Timestamp>().unwrap().try_into().unwrap())
        .unwrap();
    let items = bench.items(json!({"files": "docs"})).await;
    assert_eq!(dates(&items), [Some(JANUARY), Some("2026-03-02T08:00:00Z"), Some("2025-12-24")]);
}

#[tokio::test]
async fn a_pattern_takes_text_files_as_prose_and_leaves_out_hidden_ones() {
    let bench = Bench::new();
    bench.write(
        "notes/deep/Plan.MD",
        "\u{feff}# The plan\r\n\r\nShip **it**\r\n[soon](x).\r\n\r\n```\r\nmake\r\n```\r\n",
    );
    bench.write("notes/.draft.md", "Hidden");
    bench.write("notes/image.md", b"\x89PNG\0");
    bench.write("notes/other.txt", "Unmatched");
    let items = bench.items(json!({"files": "notes/**/*.md"})).await;
    assert_eq!((titles(&items), items[0].content.as_str()), (vec!["The plan"], "Ship it soon."));
    assert!(bench.refusal(json!({"files": "*.md"})).await.contains("no file matches"));
}
