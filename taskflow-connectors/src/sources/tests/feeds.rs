use proptest::prelude::{ProptestConfig, proptest};
use proptest::test_runner::RngSeed;
use serde_json::json;
use taskflow_core::Item;
use taskflow_testkit::{Reply, Server};

use super::{Bench, NOW, dates, rss, rss_linking_to, titles};

async fn read(feed: impl Into<Vec<u8>>) -> Vec<Item> {
    let server = Server::scripted([Reply::ok(feed)]);
    Bench::new().items(json!({"feed": server.url("/news/feed")})).await
}

#[tokio::test]
async fn rss_atom_and_json_feed_give_the_same_item() {
    let rss =
        rss("<item><title>Rates &amp; bonds</title><link>https://news.example/a,b</link><guid>7</guid>\
        <pubDate>Mon, 02 Mar 2026 04:30:00 -0500</pubDate>\
        <description><![CDATA[<p>Held at <b>4%</b>.</p><script>track()</script>]]></description></item>");
    let atom = r#"<feed xmlns="http://www.w3.org/2005/Atom"><title>Wire</title><entry><id>7</id>
        <title>Rates &amp; bonds</title><link rel="edit" href="https://news.example/edit"/>
        <link href="https://news.example/a,b"/><published>2026-03-02T09:30:00Z</published>
        <updated>2026-03-02T11:00:00Z</updated><summary>Held at 4%.</summary></entry></feed>"#;
    let json = json!({"version": "https://jsonfeed.org/version/1.1", "title": "Wire", "items": [{
        "id": "7", "title": "Rates & bonds", "url": "https://news.example/a,b",
        "date_published": "2026-03-02T10:30:00+01:00", "content_html": "<p>Held at 4%.</p>",
    }]});
    let expected = json!([{
        "sourceUrl": "https://news.example/a,b", "retrievedAt": NOW, "asOf": "2026-03-02T09:30:00Z",
        "title": "Rates & bonds", "content": "Held at 4%.", "source": "Wire", "id": "7",
    }]);
    for feed in [rss, atom.to_owned(), json.to_string()] {
        assert_eq!(json!(read(format!("\u{feff}{feed}")).await), expected, "{feed}");
    }
}

#[tokio::test]
async fn a_date_stays_as_exact_as_it_was_written_and_none_is_made_up() {
    let entry = |date: &str| format!("<item><title>T</title><pubDate>{date}</pubDate></item>");
    let entries = ["2026-03-01", "03/02/2026", ""].map(entry).concat();
    let items = read(rss(&format!("<lastBuildDate>{NOW}</lastBuildDate>{entries}"))).await;
    assert_eq!(dates(&items), [Some("2026-03-01"), Some("03/02/2026"), None]);
}

#[tokio::test]
async fn links_are_absolute_and_never_scripts_or_local_files() {
    let link = async |link| read(rss_linking_to(link)).await.remove(0).source_url;
    assert!(link("story?id=1").await.ends_with("/news/story?id=1"));
    assert_eq!(link("javascript:alert(1)").await, "");
    assert_eq!(link("file:///notes.txt").await, "");
    let by_guid = read(rss("<item><guid>https://news.example/7</guid></item>")).await;
    assert_eq!(by_guid[0].source_url, "https://news.example/7");
}

#[tokio::test]
async fn a_declared_encoding_is_honoured() {
    let feed = b"<?xml version='1.0' encoding='ISO-8859-1'?><rss version='2.0'><channel>\
        <item><title>Z\xfcrich</title></item></channel></rss>";
    assert_eq!(titles(&read(feed.as_slice()).await), ["Zürich"]);
}

#[tokio::test]
async fn a_description_in_rss_1_is_html() {
    let feed = r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
        <item><link>https://news.example/7</link><description>Held &lt;b&gt;again&lt;/b&gt;</description></item></rdf:RDF>"#;
    assert_eq!(read(feed).await[0].content, "Held again");
}

#[tokio::test]
async fn a_limit_keeps_the_newest_entries() {
    let bench = Bench::new();
    let entry = |day: u8| format!("<item><title>{day}</title><pubDate>2026-02-0{day}</pubDate></item>");
    bench.write("feed.xml", rss(&[1, 3, 2].map(entry).concat()));
    assert_eq!(titles(&bench.items(json!({"feed": "feed.xml", "limit": 2})).await), ["3", "2"]);
}

#[tokio::test]
async fn a_web_page_is_not_taken_for_an_empty_feed() {
    let server = Server::scripted([Reply::ok("<html><body>Sign in</body></html>")]);
    let refusal = Bench::new().refusal(json!({"feed": server.url("/")})).await;
    assert!(refusal.contains("not an RSS, Atom or JSON feed"), "{refusal}");
}

#[tokio::test]
async fn full_text_replaces_a_summary_unless_the_article_fails() {
    let entry = |path| format!("<item><link>{path}</link><description>In short.</description></item>");
    let feed = rss(&["/story", "/gone"].map(entry).concat());
    let server = Server::start(move |request| match request.path.as_str() {
        "/feed" => Reply::ok(feed.clone()),
        "/story" => Reply::ok("<article><p>The bank held its rate, as most had expected.</p></article>"),
        _ => Reply::status(404),
    });
    let collected =
        Bench::new().collect(json!({"feed": server.url("/feed"), "full_text": true})).await.unwrap();
    assert_eq!(collected.items[0].content, "The bank held its rate, as most had expected.");
    assert_eq!(collected.items[1].content, "In short.");
    assert!(collected.failed[0].reason.starts_with("1 of 2 articles have only their summary"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn a_title_comes_through_as_text(words in "[a-zé<>&\"']{1,8}( [a-zé<>&\"']{1,8}){0,4}") {
        let bench = Bench::new();
        let escaped = words.replace('&', "&amp;amp;").replace('<', "&amp;lt;").replace('>', "&gt;");
        bench.write("feed.xml", rss(&format!("<item><title>{escaped}</title></item>")));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert_eq!(titles(&runtime.block_on(bench.items(json!({"feed": "feed.xml"})))), [words]);
    }
}
