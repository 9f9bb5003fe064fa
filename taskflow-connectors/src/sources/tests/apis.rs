use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use super::{Bench, NOW, titles};

fn page(titles: &[&str], next: impl Into<Value>) -> Reply {
    let rows: Vec<_> = titles.iter().map(|title| json!({"title": title})).collect();
    Reply::json(&json!({"rows": rows, "next": next.into()}))
}

#[tokio::test]
async fn fields_are_mapped_by_path_or_template() {
    let quote = json!({"symbol": "A&B", "at": 1_772_443_800, "price": {"last": 12.5}});
    let server = Server::scripted([Reply::json(&json!({"data": {"quotes": [quote]}}))]);
    let source = json!({
        "json": server.url("/quotes"),
        "headers": {"Authorization": {"env": "API_KEY", "prefix": "Bearer "}},
        "items": "data.quotes",
        "fields": {
            "sourceUrl": "https://quotes.example/{symbol}", "asOf": "at", "title": "symbol",
            "content": "{symbol} closed at {price.last}", "price": "price.last",
        },
    });
    let expected = json!([{
        "sourceUrl": "https://quotes.example/A%26B", "retrievedAt": NOW, "asOf": "2026-03-02T09:30:00Z",
        "title": "A&B", "content": "A&B closed at 12.5", "source": format!("{}/quotes", server.address()),
        "price": 12.5,
    }]);
    assert_eq!(json!(Bench::new().items(source).await), expected);
    assert_eq!(server.wait_for(1).header("authorization"), Some("Bearer s3cret"));
}

#[tokio::test]
async fn a_wrong_path_or_a_missing_secret_is_named() {
    let bench = Bench::new();
    bench.write("a.json", json!({"rows": [{"headline": "H"}], "links": [{}]}).to_string());
    for (mut source, advice) in [
        (json!({}), "say which list to take with `items`; its keys are [rows, links]"),
        (json!({"items": "data"}), "nothing at `data`"),
        (json!({"items": "rows", "fields": {"title": "name"}}), "no record has `name` for title"),
        (json!({"headers": {"X-Key": {"env": "UNSET_KEY"}}}), "UNSET_KEY is not set"),
    ] {
        source["json"] = "a.json".into();
        let refusal = bench.refusal(source).await;
        assert!(refusal.contains(advice), "{refusal}");
    }
}

#[tokio::test]
async fn each_kind_of_paging_asks_for_the_next_page() {
    let by_header = page(&["a", "b"], ()).header("Link", "</?p=0>; rel=\"prev\", </?p=2>; rel=\"next\"");
    for (paging, first, query) in [
        (Value::Null, by_header, "p=2"),
        (json!({"next": "next"}), page(&["a", "b"], "/?after=b"), "after=b"),
        (json!({"cursor": "next", "param": "cursor"}), page(&["a", "b"], "x y"), "cursor=x+y"),
        (json!({"page": "page"}), page(&["a", "b"], ()), "page=2"),
        (json!({"offset": "skip"}), page(&["a", "b"], ()), "skip=2"),
    ] {
        let server = Server::scripted([first, page(&["c"], ()), page(&[], ())]);
        let items = Bench::new().items(json!({"json": server.url("/"), "paging": paging})).await;
        assert_eq!((titles(&items), server.wait_for(2).query.as_str()), (vec!["a", "b", "c"], query));
    }
}

#[tokio::test]
async fn an_api_that_ignores_paging_is_read_once() {
    let server = Server::scripted([page(&["a"], ())]);
    let items = Bench::new().items(json!({"json": server.url("/"), "paging": {"page": "p"}})).await;
    assert_eq!(titles(&items), ["a"]);
}

#[tokio::test]
async fn pages_left_unread_are_reported_unless_the_author_set_the_limit() {
    let server = Server::start(|request| page(&[&request.query], ()));
    let mut source = json!({"json": server.url("/"), "paging": {"page": "p"}});
    let collected = Bench::new().collect(source.clone()).await.unwrap();
    assert_eq!(collected.items.len(), 10);
    assert!(collected.failed[0].reason.contains("set `max_pages`"));
    source["max_pages"] = 3.into();
    assert_eq!(Bench::new().items(source).await.len(), 3);
}
