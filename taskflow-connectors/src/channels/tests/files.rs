use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use futures_util::future::join_all;
use taskflow_core::Briefing;

use super::{Setup, UNRULY, briefing, message, now, sample};
use crate::channels::{Content, SendErrorKind};

#[tokio::test]
async fn the_extension_picks_the_format_and_the_path_takes_the_date() {
    let setup = Setup::bare();
    for (destination, path, start) in [
        ("file:out/{date}.md", "out/2026-03-02.md", "# Market brief\n\nMonday"),
        ("file:%Y/%H%M.HTML", "2026/0700.HTML", "<!doctype html>"),
        ("file:brief.txt", "brief.txt", "Market brief\n"),
        ("file:brief.json", "brief.json", "{\n"),
    ] {
        setup.send(destination, &sample()).await.unwrap();
        assert!(fs::read_to_string(setup.path().join(path)).unwrap().starts_with(start), "{path}");
    }
    let saved = serde_json::from_slice(&fs::read(setup.path().join("brief.json")).unwrap()).unwrap();
    assert_eq!(Briefing::recognise(&saved).map(Content::Briefing), Some(sample().content));
}

#[tokio::test]
async fn replacing_a_file_keeps_its_link_and_its_permissions() {
    let setup = Setup::bare();
    let real = setup.path().join("real.md");
    fs::write(&real, "old").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, setup.path().join("latest.md")).unwrap();
    setup.send("file:latest.md", &message(Content::Text("# Mine *as is*".to_owned()))).await.unwrap();
    assert_eq!(fs::read_to_string(&real).unwrap(), "# Mine *as is*\n");
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(setup.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_feed_gains_each_entry_once_even_from_rival_writers() {
    let setup = Setup::bare();
    let channel = setup.open("file:feed.atom").unwrap();
    let entry = |n: u32| channel.render(&format!("n{n}"), &briefing(UNRULY, vec![]), None).unwrap().remove(0);
    let parts = [1, 2, 3, 4, 2, 1].map(entry);
    assert!(join_all(parts.iter().map(|part| channel.send(part, now()))).await.iter().all(Result::is_ok));
    let feed = feed_rs::parser::parse(fs::File::open(setup.path().join("feed.atom")).unwrap()).unwrap();
    assert_eq!(feed.entries.len(), 4);
    assert_eq!(feed.entries[0].title.as_ref().unwrap().content, UNRULY);
}

#[tokio::test]
async fn what_is_not_ours_to_replace_is_left_alone() {
    let setup = Setup::bare();
    fs::write(setup.path().join("pom.xml"), "<project/>").unwrap();
    fs::create_dir(setup.path().join("folder")).unwrap();
    for destination in ["file:pom.xml", "file:folder", "file:pom.xml/below.md"] {
        assert_eq!(setup.send(destination, &sample()).await.unwrap_err().kind, SendErrorKind::Permanent);
    }
    assert_eq!(fs::read_to_string(setup.path().join("pom.xml")).unwrap(), "<project/>");
    assert!(setup.open("file:folder").unwrap().probe().await.is_err());
    assert!(setup.open("file:new/a.md").unwrap().probe().await.is_ok() && !setup.path().join("new").exists());
}
