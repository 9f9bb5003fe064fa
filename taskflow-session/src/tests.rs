use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::{ProptestConfig, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;
use taskflow_core::{ManualClock, Store, StoreError, Tx};

use super::*;

fn start() -> Timestamp {
    "2027-01-04T03:00:00Z".parse().unwrap()
}

async fn with_store(test: impl FnOnce(&Tx) + Send + 'static) {
    let store = Store::in_memory(&[SCHEMA], Arc::new(ManualClock::new(start()))).unwrap();
    let run = store.write(|tx| {
        test(tx);
        Ok::<_, StoreError>(())
    });
    run.await.unwrap();
}

fn markets() -> SessionId {
    "markets".parse().unwrap()
}

fn story(key: &str) -> [Story; 1] {
    [Story { keys: vec![key.into(), format!("{key} again")], title: format!("About {key}") }]
}

fn places(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

fn deliver(tx: &Tx, run_id: &str, key: &str, to: &[&str]) {
    stories::reserve(tx, &markets(), run_id, &story(key), &places(to)).unwrap();
    stories::confirm(tx, &markets(), run_id, &story(key), &places(to)).unwrap();
}

fn is_seen(tx: &Tx, key: &str, at: &[&str]) -> bool {
    stories::seen(tx, &markets(), &places(at)).unwrap().contains(key)
}

fn context(tx: &Tx, session: &str) -> Context {
    let zone = TimeZone::get("America/New_York").unwrap();
    Context::load(tx, &session.parse().unwrap(), &places(&["slack"]), &zone).unwrap()
}

#[test]
fn reads_the_session_key() {
    assert_eq!("Isolated".parse(), Ok(Session::Isolated));
    assert_eq!("Session: markets".parse(), Ok(Session::Named(markets())));
    assert_eq!("main".parse::<Session>(), "session:main".parse());
    assert_eq!("markets".parse::<Session>(), Err(SessionError::NoPrefix("markets".into())));
    assert_eq!("current".parse::<Session>(), Err(SessionError::Current));
    for bad in ["", "session:", "session:two words"] {
        assert_eq!(bad.parse::<Session>(), Err(SessionError::BadName), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn a_session_reads_back_as_it_prints(text in "(session:){0,2}\\PC{0,12}") {
        if let Ok(session) = text.parse::<Session>() {
            prop_assert_eq!(session.to_string().parse(), Ok(session));
        }
    }
}

#[tokio::test]
async fn the_context_has_memory_and_the_local_date() {
    with_store(|tx| {
        notes::add(tx, &markets(), "Lead with rates.").unwrap();
        summaries::add(tx, &markets(), "one", "Rates held.").unwrap();
        deliver(tx, "one", "rates", &["slack"]);
        deliver(tx, "trial", "oil", &["stdout"]);
        let expected = serde_json::json!({
            "session": "session:markets",
            "now": "2027-01-03T22:00:00-05:00",
            "date": "Sunday 3 January 2027",
            "timezone": "America/New_York",
            "notes": ["Lead with rates."],
            "earlierRuns": [{"at": "2027-01-04T03:00:00Z", "summary": "Rates held."}],
            "alreadyDelivered": ["About rates"],
        });
        assert_eq!(serde_json::json!(context(tx, "session:markets")), expected);
        for other in [context(tx, "isolated").memory, context(tx, "main").memory] {
            assert!(
                other.notes.is_empty() && other.earlier_runs.is_empty() && other.already_delivered.is_empty()
            );
        }
    })
    .await;
}

#[tokio::test]
async fn the_context_is_no_larger_after_1000_runs_than_after_20() {
    with_store(|tx| {
        let size_after = |runs: std::ops::Range<u32>| {
            for run in runs {
                let id = format!("{run:04}");
                summaries::add(tx, &markets(), &id, &format!("{id} {}", "é".repeat(900))).unwrap();
                deliver(tx, &id, &id, &["slack"]);
            }
            serde_json::to_string(&context(tx, "session:markets")).unwrap().len()
        };
        assert_eq!(size_after(0..20), size_after(20..1000));
        let latest = summaries::list(tx, &markets()).unwrap().pop().unwrap().summary;
        assert!(latest.starts_with("0999") && latest.ends_with('…'));
        assert_eq!(sessions::get(tx, &markets()).unwrap().unwrap().runs, 1000);
    })
    .await;
}

#[tokio::test]
async fn a_story_is_seen_only_where_a_successful_run_took_it() {
    with_store(|tx| {
        stories::reserve(tx, &markets(), "one", &story("rates"), &places(&["slack", "email"])).unwrap();
        assert!(!is_seen(tx, "rates", &["slack"]));
        stories::confirm(tx, &markets(), "one", &story("rates"), &places(&["slack"])).unwrap();
        assert!(is_seen(tx, "rates", &["slack", "slack"]));
        assert!(!is_seen(tx, "rates", &["slack", "email"]));

        stories::reserve(tx, &markets(), "failed", &story("oil"), &places(&["slack"])).unwrap();
        stories::release(tx, "failed", &[]).unwrap();
        assert!(!is_seen(tx, "oil", &["slack"]));
        assert_eq!(
            stories::repeats(tx, &markets(), "next", &story("oil"), &places(&["slack"]), start()).unwrap(),
            []
        );
        assert_eq!(sessions::get(tx, &markets()).unwrap().unwrap().stories, 1);
    })
    .await;
}

#[tokio::test]
async fn a_story_being_sent_or_sent_meanwhile_is_a_repeat() {
    with_store(|tx| {
        let repeats = |run, to, since| {
            stories::repeats(tx, &markets(), run, &story("rates"), &places(&[to]), since).unwrap().len()
        };
        let later = start() + Duration::from_secs(1);
        stories::reserve(tx, &markets(), "one", &story("rates"), &places(&["slack"])).unwrap();
        assert_eq!(repeats("two", "slack", later), 1);
        assert_eq!(repeats("one", "slack", start()), 0);
        assert_eq!(repeats("two", "email", start()), 0);
        stories::confirm(tx, &markets(), "one", &story("rates"), &places(&["slack"])).unwrap();
        assert_eq!(repeats("two", "slack", start()), 1);
        assert_eq!(repeats("two", "slack", later), 0);
    })
    .await;
}

#[tokio::test]
async fn notes_past_the_budget_are_refused_until_one_is_removed() {
    with_store(|tx| {
        let long = notes::add(tx, &markets(), &"x".repeat(3999)).unwrap();
        assert!(matches!(notes::add(tx, &markets(), "no"), Err(NoteError::Full(4001))));
        notes::remove(tx, &markets(), long.id).unwrap();
        notes::add(tx, &markets(), "yes").unwrap();
        assert!(matches!(notes::remove(tx, &markets(), long.id), Err(NoteError::Missing { .. })));
    })
    .await;
}

#[tokio::test]
async fn a_reset_forgets_everything() {
    with_store(|tx| {
        notes::add(tx, &markets(), "Lead with rates.").unwrap();
        deliver(tx, "one", "rates", &["slack"]);
        assert!(sessions::reset(tx, &markets()).unwrap());
        assert!(!is_seen(tx, "rates", &["slack"]));
        assert_eq!(notes::list(tx, &markets()).unwrap(), []);
        assert_eq!(sessions::list(tx).unwrap(), []);
    })
    .await;
}
