use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use taskflow_testkit::zip;

use super::{Desk, HELLO, assert_has, running};
use crate::{Install, package};

#[tokio::test]
async fn a_zip_of_a_folder_is_unwrapped_and_its_scripts_can_run() {
    let workflow = running("bin/tool data.txt");
    let files =
        [("v1/main.lobster", &*workflow), ("v1/bin/tool", "echo"), ("v1/data.txt", ""), ("__MACOSX/x", "")];
    let desk = Desk::new(HELLO).file("package.zip", zip(files));
    let installed = desk.install(desk.source("package.zip")).await.unwrap();
    assert_eq!(installed.files, ["bin/tool", "data.txt", "main.lobster"]);
    assert_eq!((installed.runs[0].action, &*installed.runs[0].detail), ("run", "bin/tool data.txt"));
    let mode = |path| fs::metadata(installed.folder.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("bin/tool"), mode("data.txt")], [0o755, 0o644]);
    assert_eq!(desk.shelf().find("hello").unwrap().workflow, installed.workflow);
}

#[tokio::test]
async fn an_archive_cannot_write_outside_its_folder() {
    let desk = Desk::new(HELLO);
    let absolute = desk.path("stray").display().to_string();
    for path in ["../stray", "a/../../../stray", r"..\stray", &absolute] {
        desk.write("package.zip", zip([("main.lobster", HELLO), (path, "")]));
        assert_has(desk.install(desk.source("package.zip")).await.unwrap_err(), "nothing was installed");
        assert_eq!(package::list(&desk.path("")).unwrap(), ["package.zip", "src/main.lobster"]);
    }
}

#[tokio::test]
async fn an_archive_is_unpacked_no_further_than_the_limit() {
    let desk = Desk::new(HELLO).file("big.zip", zip([("zeros", vec![0; 11 << 20])])).file("bad.zip", "PK");
    assert_has(desk.install(desk.source("big.zip")).await.unwrap_err(), "over ClawHub's limit");
    assert_has(desk.install(desk.source("bad.zip")).await.unwrap_err(), "cannot read the zip archive");
}

#[tokio::test]
async fn a_git_repository_is_installed_without_its_links_or_history() {
    let desk = Desk::new(HELLO).file("private.txt", "");
    symlink(desk.path("private.txt"), desk.path("src/link")).unwrap();
    for line in
        ["init -q -b stable", "add .", "-c user.name=A -c user.email=a@example.com commit -q -m Start"]
    {
        let mut git = Command::new("git");
        git.args(line.split(' ')).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(desk.path("src"));
        assert!(git.status().unwrap().success());
    }
    let at = |branch| Install {
        source: format!("file://{}#{branch}", desk.path("src").display()),
        ..Install::default()
    };
    assert_has(desk.install(at("gone")).await.unwrap_err(), "cannot clone");
    assert_eq!(desk.install(at("stable")).await.unwrap().files, ["main.lobster"]);
    assert_eq!(fs::read_dir(desk.path("shelf")).unwrap().count(), 1);
}

#[tokio::test]
async fn another_version_replaces_only_by_force_and_spares_what_runs_wrote() {
    let desk = Desk::new(HELLO).file("src/old.txt", "");
    for _ in 0..2 {
        desk.install(desk.source("src")).await.unwrap();
    }
    desk.write("shelf/hello/brief.md", "Monday");
    fs::remove_file(desk.path("src/old.txt")).unwrap();
    assert_has(desk.install(desk.source("src")).await.unwrap_err(), "pass --force");
    desk.install(Install { force: true, ..desk.source("src") }).await.unwrap();
    desk.write("src/main.lobster", "steps: 3");
    assert_has(
        desk.install(Install { force: true, ..desk.source("src") }).await.unwrap_err(),
        "main.lobster:1",
    );
    assert_eq!(package::list(&desk.path("shelf/hello")).unwrap(), ["brief.md", "main.lobster"]);
    assert_eq!(desk.read("shelf/hello/main.lobster"), HELLO);
}

#[tokio::test]
async fn the_workflow_and_its_name_must_be_beyond_doubt() {
    let desk = Desk::new(HELLO).file("src/other.yaml", running("ls")).file("src/settings.yaml", "a: 1");
    assert_has(desk.install(desk.source("src")).await.unwrap_err(), "main.lobster, other.yaml; choose one");
    let choosing = |workflow: &str, name: &str| {
        desk.install(Install {
            workflow: Some(workflow.into()),
            name: Some(name.into()),
            ..desk.source("src")
        })
    };
    assert_has(choosing("../src/main.lobster", "mine").await.unwrap_err(), "has no file");
    for name in ["../mine", "sort"] {
        assert_has(choosing("other.yaml", name).await.unwrap_err(), "cannot be a package's name");
    }
    assert_eq!(choosing("other.yaml", "mine").await.unwrap().workflow, desk.path("shelf/mine/other.yaml"));
    assert_eq!(desk.shelf().find("../shelf/mine"), None);
}
