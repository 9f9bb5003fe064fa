use std::sync::Arc;

use taskflow_core::{Store, SystemClock};
use taskflow_session::{SessionId, Story, notes, sessions, stories, summaries};

use super::*;

fn store() -> Store {
    Store::in_memory(&[taskflow_session::SCHEMA], Arc::new(SystemClock)).unwrap()
}

async fn rows_after(store: &Store, change: impl FnOnce(&Tx) + Send + 'static) -> Rows {
    let changed = store.write(|tx| {
        change(tx);
        Rows::read(tx, &[SESSION])
    });
    changed.await.unwrap()
}

fn act(tx: &Tx, random: &mut fastrand::Rng) {
    let session: SessionId = "desk".parse().unwrap();
    let (run, to) = (format!("run {}", random.u32(..)), ["stdout".to_owned()]);
    let story = [Story { keys: vec![format!("key {}", random.u8(..9))], title: "It's \"news\"".into() }];
    match random.u8(..20) {
        0 => drop(sessions::reset(tx, &session)),
        1..5 => drop(notes::add(tx, &session, "{\"looks\": [\"like JSON\"]}")),
        5..8 => drop(notes::remove(tx, &session, random.u32(1..6))),
        8..14 => summaries::add(tx, &session, &run, "1e3").unwrap(),
        _ => stories::confirm(tx, &session, &run, &story, &to).unwrap(),
    }
}

#[tokio::test]
async fn changes_keep_a_ledger_and_a_copy_equal_to_the_original() {
    let (original, copy) = (store(), store());
    let (mut ledger, mut before) = (Rows::default(), Rows::default());
    for seed in 0..300 {
        let after = rows_after(&original, move |tx| act(tx, &mut fastrand::Rng::with_seed(seed))).await;
        let changes = before.changes_to(&after);
        ledger.apply(&changes);
        assert_eq!(ledger.changes_to(&after), [], "seed {seed}");
        assert_eq!(rows_after(&copy, move |tx| write(tx, &changes).unwrap()).await, after, "seed {seed}");
        before = after;
    }
    assert_eq!(rows_after(&store(), move |tx| ledger.write(tx).unwrap()).await, before);
}

#[test]
fn a_change_to_a_row_that_has_since_changed_is_dropped() {
    let alerts = |standing: &str| Rows([("alerts".into(), vec![vec!["job".into(), standing.into()]])].into());
    let mut ledger = alerts("theirs");
    ledger.apply(&alerts("old").changes_to(&alerts("mine")));
    ledger.apply(&alerts("old").changes_to(&Rows::default()));
    ledger.apply(&Rows::default().changes_to(&alerts("mine")));
    assert_eq!(ledger, alerts("theirs"));
}
