use serde_json::json;

use super::{Setup, briefing, message, point};
use crate::channels::{Content, Message, Notice, SendError, Template};

fn render(destination: &str, name: &str, source: &str, message: &Message) -> Result<String, SendError> {
    let template = Template::new(name.to_owned(), source)?;
    let channel = Setup::chats("http://127.0.0.1").open(destination)?;
    Ok(channel.render("id", message, Some(&template))?.remove(0).body)
}

#[test]
fn one_markdown_template_serves_every_channel_and_values_stay_text() {
    let source = "\u{feff}# {{ title }}\r\n{% for p in points %}\r\n\
                  - **{{ p.text }}** [`{{ p.sources[0].date }}`]({{ p.sources[0].link }})\r\n{% endfor %}";
    let brief = briefing("Desk", vec![point("a** <i>\n\n# b", "https://bank.example/a)b")]);
    let telegram: serde_json::Value = render("telegram:1", "t.md", source, &brief).unwrap().parse().unwrap();
    assert_eq!(
        telegram["text"],
        "<b>Desk</b>\n\n• <b>a** &lt;i&gt;\n\n# b</b> <a href=\"https://bank.example/a)b\">2026-03-01</a>"
    );
    assert!(render("file:a.html", "t.md", source, &brief).unwrap().contains("<strong>a** &lt;i&gt;"));
}

#[test]
fn an_html_template_escapes_values_and_leaves_chats_their_layout() {
    let brief = briefing("R&D <b>", vec![]);
    assert_eq!(
        render("file:a.html", "t.html", "<h1>{{ title }}</h1>", &brief).unwrap(),
        "<h1>R&amp;D &lt;b&gt;</h1>"
    );
    assert!(!render("discord:1", "t.html", "<h1>{{ title }}</h1>", &brief).unwrap().contains("h1"));
}

#[test]
fn other_content_is_there_as_data_or_text() {
    let json = message(Content::Json(json!({"depth": 3, "note": null})));
    assert_eq!(render("stdout", "t.md", "Depth {{ data.depth }}{{ data.note }}", &json).unwrap(), "Depth 3");
    let text = message(Content::Text("**up**".to_owned()));
    assert_eq!(render("stdout", "t.md", "{{ text }} {{ text | safe }}", &text).unwrap(), "**up** up");
}

#[test]
fn a_notice_keeps_its_own_words_above_the_templated_attachment() {
    let attached = Some(briefing("Desk", vec![]).content);
    let notice =
        message(Content::Notice(Box::new(Notice { title: "Send?".into(), attached, ..Notice::default() })));
    assert_eq!(
        render("stdout", "t.md", "From {{ title }}", &notice).unwrap(),
        "Send?\n\n────────────\n\nFrom Desk"
    );
    let page = render("file:a.html", "t.html", "<BODY id=a>{{ title }}</BODY>", &notice).unwrap();
    assert!(page.starts_with("<BODY id=a><div") && page.contains("Send?") && page.ends_with("Desk</BODY>"));
}

#[test]
fn items_that_were_not_summarised_are_listed_with_their_sources() {
    let item =
        json!({"sourceUrl": "https://bank.example/a", "retrievedAt": "2026-03-02", "title": "Rates held"});
    let text = message(Content::Json(json!([item]))).to_text();
    assert!(text.ends_with("1. Rates held\n   bank.example · undated · https://bank.example/a"), "{text}");
}

#[test]
fn a_fault_names_the_template_and_the_line() {
    for source in ["ok\n{% for %}", "ok\n{{ titel }}"] {
        let error = render("stdout", "t.md", source, &briefing("Desk", vec![])).unwrap_err();
        assert!(error.message.contains("t.md:2"), "{error}");
    }
}
