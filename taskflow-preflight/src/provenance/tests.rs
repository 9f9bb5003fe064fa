use serde_json::{Value, json};
use taskflow_core::FailureKind;

use super::{Context, Provenance, Screened, Verdict, parse_items, story_keys, verify};

const NOW: &str = "2026-03-02T12:00:00Z";
const WIRE: &str = "The central bank held its key rate at 4.25 percent on Monday, saying that inflation had \
    eased for a third month but that wage growth remained too strong for a cut before the summer.";

fn context() -> Context {
    Context::at(NOW.parse().unwrap())
}

/// A valid, fresh item at `url`, with `changes` laid over it.
fn item(url: &str, changes: Value) -> Value {
    let mut item =
        json!({"sourceUrl": url, "retrievedAt": NOW, "asOf": "2026-03-02T08:00:00Z", "title": url});
    item.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(changes).unwrap());
    item
}

fn dated(as_of: &str) -> Value {
    item(&format!("https://a.example/{as_of}"), json!({"asOf": as_of}))
}

fn screen_in(context: &Context, rules: Value, items: &[Value]) -> Screened {
    serde_json::from_value::<Provenance>(rules).unwrap().screen(items.to_vec(), context)
}

fn screen(rules: Value, items: &[Value]) -> Screened {
    screen_in(&context(), rules, items)
}

fn reasons(items: &[Value]) -> Vec<String> {
    screen(json!({}), items).dropped.iter().map(|item| item.reason.to_string()).collect()
}

fn stop(screened: Screened) -> (FailureKind, String) {
    let Verdict::Stop(failure) = screened.verdict else { panic!("{screened:?}") };
    (failure.kind, failure.message)
}

#[test]
fn each_invalid_field_is_named() {
    for (changes, code, words) in [
        (json!({"sourceUrl": null}), "missing_field", "no sourceUrl"),
        (json!({"retrievedAt": " "}), "missing_field", "no retrievedAt"),
        (json!({"asOf": null, "as_of": NOW}), "missing_field", "rename `as_of`"),
        (json!({"sourceUrl": "/story"}), "invalid_url", "absolute"),
        (json!({"sourceUrl": "a.example:8080/story"}), "invalid_url", "absolute"),
        (json!({"sourceUrl": "javascript://%0aalert(1)"}), "invalid_url", "absolute"),
        (json!({"asOf": "last week"}), "invalid_date", "`last week` is not a date"),
        (json!({"asOf": "01/02/2026"}), "ambiguous_date", "`01/02/2026` is ambiguous"),
        (json!({"asOf": "2026-03-02T13:00:00Z"}), "future_date", "asOf"),
        (json!({"retrievedAt": "2026-03-09"}), "future_date", "retrievedAt"),
    ] {
        let reason = verify(&item("https://a.example/", changes), context().now).unwrap_err();
        assert_eq!(reason.code(), code);
        assert!(reason.to_string().contains(words), "{reason}");
    }
}

#[test]
fn a_verified_item_has_one_date_spelling_and_a_one_word_link() {
    let raw = item("https://a.example/a b", json!({"asOf": 1_772_438_400, "title": null, "ticker": "ACME"}));
    let item = verify(&raw, context().now).unwrap();
    assert_eq!(item.source_url, "https://a.example/a%20b");
    assert_eq!(item.as_of.as_deref(), Some("2026-03-02T08:00:00Z"));
    assert_eq!(Value::from(item.rest), json!({"ticker": "ACME"}));
}

#[test]
fn a_months_old_release_is_rejected_marked_or_fatal() {
    let items = [dated("2025-11-20"), dated("2026-03-02")];
    assert_eq!(screen(json!({"max_age": "24h"}), &items).passed, items[1..]);

    let marked = screen(json!({"max_age": "24h", "stale": "mark"}), &items).passed;
    assert_eq!((&marked[0]["stale"], &marked[1]), (&json!(true), &items[1]));

    let (kind, message) = stop(screen(json!({"max_age": "24h", "stale": "fail"}), &items));
    assert_eq!(kind, FailureKind::Permanent);
    assert!(message.contains("2025-11-20 is more than 1d ago"), "{message}");
}

#[test]
fn a_bare_date_covers_its_whole_day() {
    let items = [dated("2026-03-01"), dated("2026-03-01T00:00:00Z"), dated("2026-02-28")];
    assert_eq!(screen(json!({"max_age": "24h"}), &items).passed, items[..1]);
}

#[test]
fn an_undated_item_is_dropped_even_when_stale_ones_are_marked() {
    let undated = item("https://a.example/", json!({"asOf": null}));
    let screened = screen(json!({"max_age": "1h", "stale": "mark"}), &[undated]);
    assert!(screened.passed.is_empty());
    assert_eq!(stop(screened).0, FailureKind::Blocked);
}

#[test]
fn an_id_holds_within_its_source() {
    let with_id = |url, source| item(url, json!({"id": 7, "source": source}));
    let items = [
        with_id("https://a.example/1", "A"),
        with_id("https://b.example/1", "B"),
        with_id("https://a.example/2", "A"),
    ];
    assert_eq!(reasons(&items), ["it is a duplicate, by its id, of https://a.example/1"]);
}

#[test]
fn links_to_one_page_are_duplicates() {
    let original = item("https://a.example/story?a=1&b=2", json!({}));
    let is_copy = |url| !reasons(&[original.clone(), item(url, json!({"title": "Other"}))]).is_empty();
    assert!(is_copy("http://WWW.a.example:80/story/?b=2&utm_source=x&a=1#top"));
    assert!(!is_copy("https://a.example/story?a=1&b=3"));
    assert!(!is_copy("https://a.example/Story?a=1&b=2"));
}

#[test]
fn entries_that_share_a_page_are_not_duplicates() {
    let anchored =
        ["https://a.example/changes#v1", "https://a.example/changes#v2"].map(|url| item(url, json!({})));
    assert!(reasons(&anchored).is_empty());
    let listed =
        ["6.1", "6.2"].map(|id| item("https://a.example/", json!({"id": id, "title": id, "source": "A"})));
    assert!(reasons(&listed).is_empty());
}

#[test]
fn a_wire_story_is_found_across_outlets_but_other_figures_are_another_story() {
    let original = item("https://a.example/1", json!({"content": WIRE}));
    let is_copy = |url, changes| !reasons(&[original.clone(), item(url, changes)]).is_empty();
    let reprint = format!("(Wire) - {} Reporting by staff.", WIRE.replace("saying", "Noting"));
    assert!(is_copy("https://b.example/1", json!({"content": reprint})));
    assert!(!is_copy("https://b.example/1", json!({"content": WIRE.replace("4.25", "4.50")})));
    assert!(!is_copy("https://b.example/1", json!({"content": WIRE, "asOf": "2026-01-20"})));
    assert!(!is_copy("https://a.example/2", json!({"content": WIRE})), "boilerplate under another headline");
}

#[test]
fn finds_lightly_edited_copies_among_many_and_nothing_else() {
    let mut random = fastrand::Rng::with_seed(6);
    let words: Vec<String> = (0..300).map(|_| (0..6).map(|_| random.lowercase()).collect()).collect();
    let (mut items, mut copies) = (Vec::new(), Vec::new());
    for n in 0..500 {
        let mut text: Vec<_> =
            (0..random.usize(30..300)).map(|_| words[random.usize(..300)].as_str()).collect();
        items.push(item(&format!("https://a.example/{n}"), json!({"content": text.join(" ")})));
        text[random.usize(..30)] = "edited";
        copies.push(item(&format!("https://b.example/{n}"), json!({"content": text.join(" ")})));
    }
    assert_eq!(screen(json!({}), &[items.clone(), copies].concat()).passed, items);
}

fn having_delivered(delivered: &Value) -> Context {
    let field = |name| delivered[name].as_str().unwrap();
    Context {
        seen: story_keys(field("sourceUrl"), field("asOf"), field("title")).into_iter().collect(),
        ..context()
    }
}

#[test]
fn a_delivered_story_stays_out_under_a_new_headline_date_or_outlet() {
    let delivered = item("https://a.example/1", json!({"content": WIRE}));
    let reprint = item("https://b.example/1", json!({"content": WIRE}));
    for again in [
        vec![item("https://a.example/1?utm_medium=rss", json!({"title": "Updated"}))],
        vec![item("https://a.example/1", json!({"asOf": NOW}))],
        vec![reprint, delivered.clone()],
    ] {
        let screened =
            screen_in(&having_delivered(&delivered), json!({"new_only": true, "min_items": 1}), &again);
        assert_eq!(screened.verdict, Verdict::NothingNew, "{again:?}");
    }
}

#[test]
fn a_page_with_a_later_date_is_new_again() {
    let context = having_delivered(&item("https://a.example/status", json!({})));
    let updated = [item("https://a.example/status", json!({"asOf": NOW, "updatable": true}))];
    assert_eq!(screen_in(&context, json!({"new_only": true}), &updated).passed, updated);
}

#[test]
fn a_quiet_day_is_nothing_new_unless_items_are_required() {
    let old = [dated("2025-11-20")];
    assert_eq!(screen(json!({"max_age": "24h"}), &old).verdict, Verdict::NothingNew);
    assert_eq!(screen(json!({}), &[]).verdict, Verdict::NothingNew);
    let (kind, message) = stop(screen(json!({"max_age": "24h", "min_items": 1}), &old));
    assert_eq!(kind, FailureKind::Blocked);
    assert!(message.starts_with("min_items is 1: 0 of 1 items passed (1 stale)"), "{message}");
}

#[test]
fn min_sources_counts_outlets_or_the_sources_known_to_have_answered() {
    let items = [dated("2026-03-01"), dated("2026-03-02")];
    assert_eq!(stop(screen(json!({"min_sources": 2}), &items)).1, "min_sources is 2, but 1 answered");
    let context = Context { sources_answered: 2, ..context() };
    assert_eq!(screen_in(&context, json!({"min_sources": 2}), &items).verdict, Verdict::Proceed);
}

#[test]
fn items_come_as_an_array_an_envelope_or_lines() {
    for text in ["[{}, {}]", "\u{feff}{\"items\": [{}, {}]}", "{}\r\n{}\r\n"] {
        assert_eq!(parse_items(text).unwrap().len(), 2, "{text}");
    }
    assert!(parse_items("done").is_err() && parse_items("null").is_err());
}
