use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use taskflow_connectors::channels::SendError;
use taskflow_core::Period;

use super::start;
use crate::{Limits, Next, Progress, Route, Status};

const ONE_PART: Result<Route, SendError> = Ok(Route { parts: 1, deduplicates: false });

/// The waits, in seconds, of a delivery whose every attempt ends in `error`.
fn waits(limits: Limits, error: &SendError) -> (Vec<i64>, Progress) {
    let (mut progress, mut now, mut waits) = (Progress::new(limits, start()), start(), Vec::new());
    loop {
        match progress.begin(ONE_PART, now) {
            Next::Send(part) => progress.record(part, Err(error.clone()), now),
            Next::Wait(until) => {
                waits.push(until.duration_since(std::mem::replace(&mut now, until)).as_secs());
            }
            Next::Settled => return (waits, progress),
        }
    }
}

#[test]
fn back_off_starts_at_a_second_and_is_bounded() {
    let limits = Limits { attempts: Some(12), ..Limits::default() };
    let (waits, progress) = waits(limits, &SendError::transient("busy", None));
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    assert_eq!((progress.status, progress.attempts), (Status::Failed, 12));
}

#[test]
fn a_wait_that_the_channel_asks_for_is_kept_until_the_message_expires() {
    let limits = Limits { expires: Period::seconds(100), ..Limits::default() };
    let (waits, progress) = waits(limits, &SendError::transient("busy", Some(Duration::from_secs(40))));
    assert_eq!(waits, [40, 40, 20]);
    assert_eq!((progress.status, progress.attempts), (Status::Expired, 3));
    assert_eq!(progress.error.unwrap(), "it was not sent within 1m40s (busy)");
}

#[test]
fn only_force_sends_what_is_in_doubt_or_out_of_date() {
    let outdated = Limits { fresh_until: Some(Period::seconds(1).before(start())), ..Limits::default() };
    for (limits, status) in [(Limits::default(), Status::Unknown), (outdated, Status::Expired)] {
        let (_, mut progress) = waits(limits, &SendError::unknown("silence"));
        progress.retry(false, start());
        assert_eq!((progress.begin(ONE_PART, start()), progress.status), (Next::Settled, status));
        assert!(progress.needs_force(start()));
        progress.retry(true, start());
        assert_eq!(progress.begin(ONE_PART, start()), Next::Send(0));
    }
}

#[test]
fn a_second_process_waits_for_the_first_and_a_late_acknowledgement_counts() {
    let mut progress = Progress::new(Limits::default(), start());
    assert_eq!(progress.begin(ONE_PART, start()), Next::Send(0));
    let Next::Wait(later) = progress.begin(ONE_PART, start()) else { panic!("it is being sent") };
    assert_eq!((progress.begin(ONE_PART, later), progress.status), (Next::Settled, Status::Unknown));
    progress.record(0, Ok(Some("m1".into())), later);
    assert_eq!((progress.status, progress.message_ids()), (Status::Delivered, vec!["m1".to_owned()]));
}

#[test]
fn only_force_starts_a_half_sent_message_again_in_another_shape() {
    let (mut progress, now) = (Progress::new(Limits::default(), start()), start());
    progress.begin(Ok(Route { parts: 2, deduplicates: false }), now);
    progress.record(0, Ok(None), now);
    assert_eq!((progress.begin(ONE_PART, now), progress.needs_force(now)), (Next::Settled, true));
    progress.retry(true, now);
    assert_eq!(progress.begin(ONE_PART, now), Next::Send(0));
}

#[derive(Debug, Clone, Copy)]
enum Fate {
    Acknowledged,
    Busy,
    Refused,
    Silence { arrived: bool },
    Killed { arrived: bool },
}

fn fate() -> impl Strategy<Value = Fate> {
    prop_oneof![
        Just(Fate::Acknowledged),
        Just(Fate::Busy),
        Just(Fate::Refused),
        any::<bool>().prop_map(|arrived| Fate::Silence { arrived }),
        any::<bool>().prop_map(|arrived| Fate::Killed { arrived }),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Whatever happens, and however often a person retries.
    #[test]
    fn no_part_arrives_twice_or_is_missed_unreported(
        fates in prop::collection::vec(fate(), 0..12),
        parts in 1..4_usize,
        deduplicates: bool,
    ) {
        let (mut fates, mut arrivals, mut now) = (fates.into_iter(), vec![0; parts], start());
        let mut progress = Progress::new(Limits { attempts: Some(3), ..Limits::default() }, now);
        loop {
            progress = serde_json::from_value(serde_json::json!(progress)).unwrap();
            match progress.begin(Ok(Route { parts, deduplicates }), now) {
                Next::Send(part) => {
                    let (arrived, result) = match fates.next().unwrap_or(Fate::Acknowledged) {
                        Fate::Acknowledged => (true, Some(Ok(None))),
                        Fate::Busy => (false, Some(Err(SendError::transient("busy", None)))),
                        Fate::Refused => (false, Some(Err(SendError::permanent("no")))),
                        Fate::Silence { arrived } => (arrived, Some(Err(SendError::unknown("silence")))),
                        Fate::Killed { arrived } => (arrived, None),
                    };
                    arrivals[part] += usize::from(arrived);
                    if let Some(result) = result {
                        progress.record(part, result, now);
                    }
                }
                Next::Wait(until) => now = until,
                Next::Settled if progress.status.is_trouble() && !progress.needs_force(now) => progress.retry(false, now),
                Next::Settled => break,
            }
        }
        prop_assert!(deduplicates || arrivals.iter().all(|&count| count <= 1));
        match progress.status {
            Status::Delivered => prop_assert!(!arrivals.contains(&0)),
            status => prop_assert!(status == Status::Unknown && !deduplicates && progress.error.is_some()),
        }
    }
}
