use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::{Setup, UNRULY, briefing, message, point, sample};
use crate::channels::render::split::{Capacity, length};
use crate::channels::render::{Block, Kind, layout, markdown};
use crate::channels::{Content, Notice};

/// Rendering contacts nobody, so no server is behind these.
fn chats() -> Setup {
    Setup::chats("http://127.0.0.1")
}

fn unruly() -> crate::channels::Message {
    briefing(UNRULY, vec![point(UNRULY, "javascript:alert(1)")])
}

#[test]
fn plain_text_shows_sources_dates_and_gaps() {
    assert_eq!(
        sample().to_text(),
        "Market brief\nMonday 2 March 2026, 07:00 EST\n\n\
         1. Rates held at 4%.\n   Central Bank: Policy statement · 2026-03-01 · https://bank.example/a?x=1&y=(2)\n\n\
         2. Minutes show a split.\n   Central Bank: Policy statement · 2026-01-15 · [stale] · https://bank.example/minutes\n\n\
         ⚠ Source failed: wire.example (answered 503)\n\nSummarised by openai/small."
    );
}

#[test]
fn text_keeps_its_lines_and_loses_control_characters() {
    let report = "Queue:\n\n\n  a   3\n\tb https://q.example/a_b.\n\nend";
    assert_eq!(message(Content::Text(report.to_owned())).to_text(), report);
    assert_eq!(message(Content::Text("a\u{1b}[2J\r\n\u{202e}b".to_owned())).to_text(), "a[2J\nb");
    let discord = chats().json("discord:1", &message(Content::Text(report.to_owned())));
    assert_eq!(discord["content"], "Queue:\n\n\n  a   3\n\tb <https://q.example/a_b>.\n\nend");
}

#[test]
fn a_notice_shows_what_it_is_about() {
    let notice = Notice {
        kind: "approval_request".to_owned(),
        title: "Send it?".to_owned(),
        actions: vec![("Approve".to_owned(), "taskflow approve 1a".to_owned())],
        attached: Some(sample().content),
        ..Notice::default()
    };
    let text = message(Content::Notice(notice.into())).to_text();
    assert_eq!(
        text,
        format!("Send it?\n\nApprove: taskflow approve 1a\n\n────────────\n\n{}", sample().to_text())
    );
}

#[test]
fn links_take_each_channels_form() {
    let (setup, sample) = (chats(), sample());
    let label = "Central Bank: Policy statement";
    let telegram = setup.json("telegram:1", &sample);
    let anchor = format!("<a href=\"https://bank.example/a?x=1&amp;y=(2)\">{label}</a> · 2026-03-01");
    assert!(telegram["text"].as_str().unwrap().contains(&anchor) && telegram["parse_mode"] == "HTML");
    let link = format!("[{label}](https://bank.example/a?x=1&y=%282%29) · 2026-03-01");
    assert!(setup.body("discord:1", &sample).contains(&link));
    assert!(setup.body("file:a.md", &sample).contains(&link));
    assert_eq!(
        setup.json("slack:C1", &sample)["blocks"][1]["elements"][1]["elements"][0],
        json!({"type": "link", "url": "https://bank.example/a?x=1&y=(2)", "text": label})
    );
    for destination in
        ["slack:C1", "telegram:1", "discord:1", "openclaw:signal:1", "file:a.md", "file:a.html"]
    {
        let body = setup.body(destination, &sample);
        assert!(body.contains("stale") && body.contains("Source failed"), "{destination}: {body}");
    }
}

#[test]
fn source_text_is_never_a_tag_or_a_script_link() {
    for destination in ["telegram:1", "file:a.html", "file:a.atom"] {
        let body = chats().body(destination, &unruly());
        assert!(!body.contains("<b>f") && !body.contains("<!channel") && !body.contains("href"), "{body}");
    }
}

#[test]
fn source_text_never_mentions_anyone() {
    let setup = chats();
    let slack = setup.json("slack:C1", &unruly());
    assert!(!slack["text"].as_str().unwrap().contains('<') && slack["mrkdwn"] == false);
    assert_eq!(slack["blocks"][1]["elements"][0]["elements"][1], json!({"type": "text", "text": UNRULY}));
    assert_eq!(setup.json("discord:1", &unruly())["allowed_mentions"], json!({"parse": []}));
    for message in [unruly(), message(Content::Json(json!(["```", UNRULY])))] {
        let body = setup.body("openclaw:slack:C1", &message);
        assert!(["@everyone", "<!", "<@", "MEDIA:"].iter().all(|word| !body.contains(word)), "{body}");
        assert!(body.matches("```").count() <= 2, "{body}");
    }
}

#[test]
fn a_title_is_never_a_mail_header() {
    let setup =
        Setup::new(json!({"email": {"host": "localhost", "from": "brief@example.com"}}), json!({}), &[]);
    let mail =
        setup.body("email:desk@example.com", &briefing("Hi\r\nBcc: all@example.com\r\n\r\nbody", vec![]));
    let head = mail.split_once("\r\n\r\n").unwrap().0;
    assert!(head.contains("\r\nSubject: Hi Bcc: all@example.com body, 2 Mar 2026\r\n"), "{head}");
    assert!(!head.contains("\nBcc") && head.contains("multipart/alternative"), "{head}");
}

proptest! {
    #![proptest_config(super::seeded(128))]

    #[test]
    fn markdown_reads_back_as_the_same_text(text in r"[a1][-a1 .)#+=*_`~|<>&;!(\[\]\\\n]{0,30}[a*]") {
        let written = markdown::document(&[Block::plain(Kind::Paragraph, &text.replace("    ", " "))]);
        let mut read = String::new();
        for event in Parser::new_ext(&written, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
            match event {
                Event::Text(words) => read.push_str(&words),
                Event::Start(Tag::Paragraph) | Event::End(_) | Event::HardBreak => {}
                other => prop_assert!(false, "{other:?} in {written:?}"),
            }
        }
        prop_assert_eq!(read.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }

    #[test]
    fn splitting_keeps_every_word_within_the_limit(text in "([a-c*😀]{1,150}[ \n]{0,3}){1,8}", limit in 40..300_usize) {
        let capacity = Capacity { limit, weigh: |block| length(&markdown::chat_block(block)) };
        let parts = capacity.split(&layout(&message(Content::Text(text.clone()))));
        for part in &parts {
            prop_assert!(length(&crate::channels::render::join(part, markdown::chat_block)) <= limit);
        }
        let joined: String = parts.iter().flatten().map(Block::text).collect();
        prop_assert_eq!(joined.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }
}
