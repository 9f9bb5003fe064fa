use proptest::prelude::{ProptestConfig, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use taskflow_core::Period;

use super::{resolve, time};
use crate::{Calendar, Policy, ScheduleError, ScheduleSpec, Timing};

const NEW_YORK: &str = "America/New_York";

fn cron(expression: &str, zone: &str) -> Timing {
    Timing::Cron(Calendar::new(expression, Some(zone)).unwrap())
}

#[track_caller]
fn assert_next(expression: &str, zone: &str, after: &str, expected: &[&str]) {
    let timing = cron(expression, zone);
    let local =
        |slot: jiff::Timestamp| slot.to_zoned_datetime(timing.zone()).strftime("%m-%d %H:%M%:z").to_string();
    let found: Vec<_> = timing.slots_after(time(after)).take(expected.len()).map(local).collect();
    assert_eq!(found, expected, "{expression}");
}

#[test]
fn a_time_in_the_spring_gap_runs_when_the_gap_ends() {
    let after = "2027-03-14T00:00-05:00";
    assert_next("30 2 * * *", NEW_YORK, after, &["03-14 03:00-04:00", "03-15 02:30-04:00"]);
    assert_next("30 2,14 * * *", NEW_YORK, after, &["03-14 03:00-04:00", "03-14 14:30-04:00"]);
    assert_next("*/20 2 * * *", NEW_YORK, after, &["03-14 03:00-04:00", "03-15 02:00-04:00"]);
    assert_next("0 2,3 * * *", NEW_YORK, after, &["03-14 03:00-04:00", "03-15 02:00-04:00"]);
    assert_next(
        "30 * * * *",
        NEW_YORK,
        after,
        &["03-14 00:30-05:00", "03-14 01:30-05:00", "03-14 03:30-04:00"],
    );
}

#[test]
fn a_gap_that_ends_on_the_next_day_keeps_its_slot() {
    assert_next(
        "30 23 * * SAT",
        "America/Nuuk",
        "2027-03-26T00:00Z",
        &["03-28 00:00-01:00", "04-03 23:30-01:00"],
    );
}

#[test]
fn in_the_repeated_hour_a_fixed_time_runs_once_and_a_wildcard_twice() {
    let after = "2027-11-07T00:45-04:00";
    assert_next("30 1,13 * * *", NEW_YORK, after, &["11-07 01:30-04:00", "11-07 13:30-05:00"]);
    assert_next(
        "30 * * * *",
        NEW_YORK,
        after,
        &["11-07 01:30-04:00", "11-07 01:30-05:00", "11-07 02:30-05:00"],
    );
}

#[test]
fn the_hour_holds_across_a_clock_change() {
    assert_next("0 7 * * 1-5", NEW_YORK, "2027-03-12T00:00Z", &["03-12 07:00-05:00", "03-15 07:00-04:00"]);
}

#[test]
fn reads_every_kind_of_day() {
    for (days, expected) in [
        ("15 * 1", ["05-03", "05-10", "05-15"]),
        ("15 * +1", ["11-15", "05-15", "01-15"]),
        ("L * *", ["05-31", "06-30", "07-31"]),
        ("* * 5#2", ["05-14", "06-11", "07-09"]),
        ("* * 5L", ["05-28", "06-25", "07-30"]),
        ("15W * *", ["05-14", "06-15", "07-15"]),
        ("* jun-jul Mon-Fri", ["06-01", "06-02", "06-03"]),
        ("? * 7", ["05-02", "05-09", "05-16"]),
    ] {
        let expected = expected.map(|day| format!("{day} 09:00+00:00"));
        assert_next(
            &format!("0 9 {days}"),
            "UTC",
            "2027-05-01T12:00Z",
            &expected.each_ref().map(String::as_str),
        );
    }
    assert_next("@daily", "UTC", "2027-05-01T12:00Z", &["05-02 00:00+00:00"]);
    assert_eq!(
        cron("*/20 * * * * *", "UTC").next_after(time("2027-05-01T12:00:00.5Z")),
        Some(time("2027-05-01T12:00:20Z"))
    );
}

#[test]
fn an_interval_keeps_to_its_anchor() {
    let timing = resolve(json!({"every": "59m"}), time("2027-01-01T00:00Z")).unwrap().timing;
    assert_eq!(timing.next_after(time("2027-01-01T00:59:07Z")), Some(time("2027-01-01T01:58Z")));
}

#[test]
fn warns_of_uneven_steps() {
    assert!(cron("*/59 * * * *", "UTC").warning().unwrap().contains("`every: 59m`"));
    assert!(cron("0 0 */5 * * *", "UTC").warning().unwrap().contains("`every: 5h`"));
    assert_eq!(cron("*/15 */6 * */5 *", "UTC").warning(), None);
}

#[test]
fn says_the_schedule_in_words_with_its_zone() {
    assert_eq!(
        cron("0 7 * * 1-5", "america/new_york").to_string(),
        "At 07:00, on weekdays (America/New_York)"
    );
}

#[test]
fn a_time_without_an_offset_is_in_the_zone_or_utc() {
    for (key, expected) in [
        (json!({"at": "2030-02-01 16:00"}), "2030-02-01T16:00Z"),
        (json!({"at": "2030-02-01T16:00", "tz": NEW_YORK}), "2030-02-01T21:00Z"),
        (json!({"at": "2030-02-01T16:00+01:00", "tz": NEW_YORK}), "2030-02-01T15:00Z"),
    ] {
        assert_eq!(
            resolve(key, time("2027-01-01T00:00Z")).unwrap().timing,
            Timing::At { at: time(expected) }
        );
    }
}

#[test]
fn refuses_schedules_that_cannot_work() {
    for (key, expected) in [
        (json!({}), "exactly one"),
        (json!({"cron": "* * * * *", "every": "1h"}), "exactly one"),
        (json!({"cron": "0 7 * *"}), "wrong number of fields"),
        (json!({"cron": "0 25 * * *"}), "not a cron expression"),
        (json!({"cron": "0 0 30 2 *", "tz": "UTC"}), "never comes"),
        (json!({"cron": "0 7 * * *", "tz": "New York"}), "IANA name"),
        (json!({"every": "1h", "tz": "UTC"}), "takes no `tz`"),
        (json!({"every": "0s"}), "at least 100ms"),
        (json!({"every": "1h", "timeout": "0s"}), "more than zero"),
        (json!({"at": "01/02/2030"}), "not a time"),
    ] {
        let error = resolve(key, time("2027-01-01T00:00Z")).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_amendment_changes_only_what_it_names() {
    let now = time("2027-01-01T00:00Z");
    let earlier = resolve(json!({"cron": "0 7 * * *", "tz": NEW_YORK, "overlap": "queue"}), now).unwrap();
    let later = ScheduleSpec { cron: Some("0 8 * * *".into()), ..ScheduleSpec::default() };
    let amended = later.amend(&earlier, now).unwrap();
    assert_eq!((amended.timing, amended.policy), (cron("0 8 * * *", NEW_YORK), earlier.policy));
    let interval = resolve(json!({"every": "1h"}), now).unwrap();
    assert_eq!(ScheduleSpec::default().amend(&interval, time("2027-06-01T00:07Z")), Ok(interval));
    assert_eq!(ScheduleSpec::default().resolve(now), Err(ScheduleError::NotOneKind));
}

#[test]
fn stagger_is_the_hash_of_the_id_within_the_window() {
    // SHA-256 of "abc" starts ba7816bf.
    let policy = Policy { stagger: Period::seconds(300), ..Policy::default() };
    assert_eq!(policy.delay("abc").0.as_millis(), 0xba78_16bf % 300_000);
    assert_eq!(Policy::default().delay("abc"), Period::default());
}

#[test]
fn counts_a_year_of_seconds() {
    let slots =
        cron("* * * * * *", "UTC").between(time("2026-12-31T23:59:59Z"), time("2028-01-01T00:00Z")).unwrap();
    assert_eq!(slots.count, 365 * 86_400 + 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn counting_slots_agrees_with_visiting_them(
        expression in select(&["0 * * * *", "30 2 * * *", "15,45 0-3,23 * * 0,6", "*/30 1 * * *", "0 0 L * *"]),
        zone in select(&[NEW_YORK, "Australia/Lord_Howe", "America/Nuuk", "America/Havana"]),
        start in 0..365 * 24_u64,
        hours in 0..40 * 24_u64,
    ) {
        let timing = cron(expression, zone);
        let after = Period::hours(start).after(time("2027-01-01T00:00Z"));
        let through = Period::hours(hours).after(after);
        let visited: Vec<_> = timing.slots_after(after).take_while(|&slot| slot <= through).collect();
        let counted = timing.between(after, through);
        prop_assert_eq!(counted.map_or(0, |slots| slots.count), visited.len() as u64);
        prop_assert_eq!(counted.map(|slots| slots.last), visited.last().copied());
    }

    #[test]
    fn any_expression_is_refused_or_moves_forward(expression in "([0-9*]{1,2}([-/,#][0-9LW])? ){5}|\\PC{0,20}") {
        let now = time("2027-01-01T00:00Z");
        if let Ok(schedule) = resolve(json!({"cron": expression, "tz": "UTC"}), now) {
            prop_assert!(schedule.timing.next_after(now) > Some(now));
        }
    }
}
