//! Where fetched content may lead. Each port stands for another host.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{Bench, rss_linking_to};

fn inner_page() -> Server {
    Server::scripted([Reply::ok("<p>A page that only this network is meant to read.</p>")])
}

#[tokio::test]
async fn an_article_on_a_private_host_is_fetched_only_if_the_author_allows_it() {
    let (inner, bench) = (inner_page(), Bench::new());
    let outer = Server::scripted([Reply::ok(rss_linking_to(&inner.url("/")))]);
    let mut source = json!({"feed": outer.url("/"), "full_text": true});
    let collected = bench.collect(source.clone()).await.unwrap();
    assert!(collected.failed[0].reason.contains("`allow_hosts`"), "{collected:?}");
    assert!(inner.requests().is_empty());

    source["allow_hosts"] = inner.address().to_string().into();
    assert!(bench.items(source).await[0].content.contains("only this network"));
}

#[tokio::test]
async fn no_redirect_or_next_page_leads_to_a_private_host() {
    let inner = inner_page();
    let redirect = Server::scripted([Reply::redirect(&inner.url("/"))]);
    assert!(Bench::new().refusal(json!({"page": redirect.url("/")})).await.contains("private address"));

    let api = Server::scripted([Reply::json(&json!({"rows": [{"id": 1}], "next": inner.url("/")}))]);
    let collected = Bench::new().collect(json!({"json": api.url("/"), "paging": {"next": "next"}})).await;
    assert!(collected.unwrap().failed[0].reason.contains("private address"));
    assert!(inner.requests().is_empty());
}

#[tokio::test]
async fn credentials_follow_a_redirect_within_their_host_and_no_further() {
    let other = inner_page();
    let away = Reply::redirect(&other.url("/page?key=s3cret&lang=en"));
    let own = Server::scripted([Reply::redirect("/moved"), away]);
    let source = json!({
        "page": format!("http://editor:s3cret@{}/", own.address()),
        "headers": {"X-Key": {"env": "API_KEY"}},
        "query": {"key": {"env": "API_KEY"}},
        "allow_hosts": "127.0.0.1",
    });
    let items = Bench::new().items(source).await;
    let moved = own.wait_for(2);
    assert_eq!((moved.header("x-key"), moved.query.as_str()), (Some("s3cret"), "key=s3cret"));
    assert!(moved.header("authorization").is_some());
    let elsewhere = other.wait_for(1);
    assert!(
        !format!("{elsewhere:?} {items:?}").contains("s3cret") && elsewhere.header("authorization").is_none()
    );
    assert_eq!(items[0].source_url, other.url("/page?lang=en"));
}

#[tokio::test]
async fn a_redirect_loop_ends() {
    let server = Server::scripted([Reply::redirect("/again")]);
    assert!(
        Bench::new().refusal(json!({"feed": server.url("/")})).await.contains("redirects more than 10 times")
    );
}

#[tokio::test]
async fn an_article_is_never_a_local_file() {
    let bench = Bench::new();
    bench.write("private.html", "<p>Figures that are not for any briefing.</p>");
    bench.write("feed.xml", rss_linking_to("private.html"));
    let collected = bench.collect(json!({"feed": "feed.xml", "full_text": true})).await.unwrap();
    assert_eq!((collected.items[0].content.as_str(), collected.failed.len()), ("In short.", 1));
}
