use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{Bench, dates};

const STORY: &str =
    "The committee held its rate at four percent, and said that prices were rising more slowly.";

#[tokio::test]
async fn a_page_gives_its_article_without_the_menus() {
    let html = format!(
        "<title>Rates held</title><nav><a href=/>Home</a> <a href=/about>About</a></nav>\
         <article>{}</article><footer>Cookies</footer>",
        format!("<p>{STORY}</p>").repeat(8)
    );
    let server = Server::scripted([Reply::ok(html)]);
    let item = Bench::new().items(json!({"page": server.url("/rates")})).await.remove(0);
    assert_eq!((item.title.as_str(), &item.source_url), ("Rates held", &server.url("/rates")));
    assert!(item.content.starts_with(STORY) && item.content.ends_with(STORY), "{}", item.content);
}

#[tokio::test]
async fn only_a_date_that_the_page_states_as_its_own_is_taken() {
    let json_ld = r#"<script type="application/ld+json">
        {"@context": "https://schema.org", "@type": "NewsArticle", "datePublished": "2026-03-01"}</script>"#;
    for (markup, date) in [
        (r#"<meta property="article:published_time" content="2026-03-01">"#, Some("2026-03-01")),
        (json_ld, Some("2026-03-01")),
        (r#"<time datetime="2026-03-01">Sunday</time>"#, Some("2026-03-01")),
        (r#"<aside><time datetime="2026-03-02">Latest</time></aside>"#, None),
    ] {
        let reply = Reply::ok(format!("{markup}<p>{STORY}</p>"));
        let server = Server::scripted([reply.header("Last-Modified", "Mon, 02 Mar 2026 11:00:00 GMT")]);
        assert_eq!(dates(&Bench::new().items(json!({"page": server.url("/")})).await), [date], "{markup}");
    }
}

#[tokio::test]
async fn the_charset_comes_from_the_header_or_the_page() {
    for reply in [
        Reply::ok(b"<p>Z\xfcrich</p>".as_slice()).header("Content-Type", "text/html; charset=ISO-8859-1"),
        Reply::ok(b"<meta charset=windows-1252><p>Z\xfcrich</p>".as_slice()),
    ] {
        let server = Server::scripted([reply]);
        assert_eq!(Bench::new().items(json!({"page": server.url("/")})).await[0].content, "Zürich");
    }
}

#[tokio::test]
async fn a_page_with_nothing_to_read_fails() {
    for (reply, advice) in [
        (Reply::ok("<div id=app></div><script>start()</script>"), "`render: true`"),
        (Reply::ok("%PDF").header("Content-Type", "application/pdf"), "application/pdf, not a web page"),
    ] {
        let server = Server::scripted([reply]);
        let refusal = Bench::new().refusal(json!({"page": server.url("/")})).await;
        assert!(refusal.contains(advice), "{refusal}");
    }
}
