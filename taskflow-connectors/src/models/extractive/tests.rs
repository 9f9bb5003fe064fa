use proptest::prelude::{ProptestConfig, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;
use serde_json::json;
use taskflow_core::Item;

use super::Ranking;

fn item(outlet: &str, day: u8, title: &str, content: &str) -> Item {
    Item {
        source_url: format!("https://{outlet}.example/{day}"),
        as_of: Some(format!("2026-03-{day:02}")),
        title: title.into(),
        content: content.into(),
        ..Item::default()
    }
}

fn order(items: &[Item], prompt: &str) -> Vec<usize> {
    Ranking::new(items, prompt).order().collect()
}

fn point(title: &str, content: &str, prompt: &str) -> String {
    Ranking::new(&[item("a", 1, title, content)], prompt).extracts(1).remove(0).text
}

#[test]
fn relevance_comes_before_recency_and_stale_items_last() {
    let mut items = [
        item("a", 1, "Harbour reopens", ""),
        item("b", 2, "Oil price falls", ""),
        item("c", 3, "Cup final postponed", ""),
    ];
    assert_eq!(order(&items, "Summarise the latest news"), [2, 1, 0]);
    assert_eq!(order(&items, "What moved oil prices?"), [1, 2, 0]);
    items[2].stale = true;
    assert_eq!(order(&items, ""), [1, 0, 2]);
}

#[test]
fn one_stray_word_of_the_prompt_does_not_outrank_the_news() {
    let items = [
        item("a", 1, "Ask your questions here", "The moderators are interested in good questions."),
        item("b", 8, "Harbour reopens", "Ships are sailing again after the storm."),
        item("c", 9, "Cup final postponed", "Heavy rain has flooded the pitch."),
    ];
    assert_eq!(order(&items, "Put interest rates and inflation first")[0], 2);
}

#[test]
fn a_story_that_several_outlets_tell_leads_and_is_told_once() {
    let items = [
        item("a", 2, "Cup final postponed", "Heavy rain has flooded the pitch."),
        item("b", 2, "Central bank holds interest rates", "The bank kept rates at 4.25% as inflation eased."),
        item("c", 2, "Interest rates held by central bank", "Easing inflation did not move the bank."),
        item("d", 2, "Bank robbery in the harbour", "Police are looking for two men."),
    ];
    let sources: Vec<_> = Ranking::new(&items, "").extracts(9).into_iter().map(|point| point.items).collect();
    assert_eq!(sources[0], [1, 2]);
    assert_eq!(sources.len(), 3);
}

#[test]
fn a_busy_outlet_does_not_crowd_out_a_quiet_one() {
    let busy = ["Cup final postponed", "Harbour reopens", "Oil falls", "Mayor resigns", "Bridge closed"];
    let mut items: Vec<_> = busy.iter().map(|title| item("a", 3, title, "")).collect();
    items.push(Item {
        as_of: Some("2026-03-02T15:00:00Z".into()),
        ..item("b", 2, "Library extends hours", "")
    });
    assert!(order(&items, "")[..3].contains(&5));
}

#[test]
fn quotations_are_whole_sentences_that_add_to_the_headline() {
    let rows = [
        (
            "Rates held.\nGov. Ruiz of the U.S. Fed spoke on Jan. 5 in Ohio.",
            "Gov. Ruiz of the U.S. Fed spoke on Jan. 5 in Ohio.",
        ),
        ("Photo: a bank, seen from the river\n\nThe vote was split again.", "The vote was split again."),
        (
            "Subscribe to our newsletter today.\nThe vote was seven to two.\nThe post Rates held appeared first on X.",
            "The vote was seven to two.",
        ),
        (
            "The committee, which met for two days in the capital,\nvoted for no change.",
            "The committee, which met for two days in the capital, voted for no change.",
        ),
    ];
    for (content, quoted) in rows {
        assert_eq!(point("Rates held", content, ""), format!("Rates held — {quoted}"));
    }
    let notes = "- Read feeds in any encoding\n- Retry after a rate limit";
    assert_eq!(point("0.2.0", notes, ""), "0.2.0 — Read feeds in any encoding; Retry after a rate limit");
    assert_eq!(point("Rates held", "Read more at [link].", ""), "Rates held");
    assert_eq!(point("Rates held", "Rates held for a third month.", ""), "Rates held for a third month.");
}

#[test]
fn the_prompt_chooses_the_sentence() {
    let content =
        "The council met for six hours.\nSchools get a tenth more money.\nBus fares rise in spring.";
    assert_eq!(point("Budget", content, ""), "Budget — The council met for six hours.");
    assert_eq!(point("Budget", content, "bus fares"), "Budget — Bus fares rise in spring.");
    let items = [item("a", 1, "Budget", content)];
    let condensed = Ranking::new(&items, "bus fares").condense(&items[0], 60);
    assert_eq!(condensed, "The council met for six hours. Bus fares rise in spring.");
}

#[test]
fn a_long_sentence_is_never_cut_inside_a_figure() {
    for padding in 60..75 {
        let quoted = point("", &format!("{}cost $1,250 million in all.", "word ".repeat(padding)), "");
        assert!(!quoted.contains('$') || quoted.contains("$1,250 million"), "{quoted}");
    }
}

#[test]
fn a_record_without_text_shows_its_fields() {
    let items = [serde_json::from_value(json!({"id": 7, "symbol": "ACME", "price": 12.5})).unwrap()];
    assert_eq!(Ranking::new(&items, "").extracts(1)[0].text, "symbol: ACME, price: 12.5");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_item_is_ranked_once_and_every_word_is_its_own(
        texts in proptest::collection::vec("((Rates|rose|U\\.S\\.|é|4\\.5%|Mr\\.|It|日本。)[.?]?[ \n]){0,30}", 0..6),
    ) {
        let items: Vec<_> = (1..).zip(&texts).map(|(day, text)| item(&format!("o{day}"), day, "", text)).collect();
        let ranking = Ranking::new(&items, "rates");
        let mut ranked: Vec<_> = ranking.order().collect();
        ranked.sort_unstable();
        prop_assert_eq!(ranked, (0..items.len()).collect::<Vec<_>>());
        for extract in ranking.extracts(9) {
            let squeezed = |text: &str| text.replace([' ', '\n', ';'], "");
            prop_assert!(squeezed(&texts[extract.items[0]]).contains(&squeezed(&extract.text)));
        }
    }
}
