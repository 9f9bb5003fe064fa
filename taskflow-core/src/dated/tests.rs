use jiff::Timestamp;
use proptest::prelude::{ProptestConfig, proptest};
use proptest::test_runner::RngSeed;

use super::{DateError, Dated};

fn read(text: &str) -> Result<String, DateError> {
    text.parse::<Dated>().map(|dated| dated.to_string())
}

#[test]
fn reads_each_spelling_of_an_instant() {
    for text in [
        "2026-03-02T14:30:00Z",
        "2026-03-02t15:30:00+0100",
        "2026-03-02 14:30:00+00",
        "2026-03-02 09:30:00 -0500",
        "2026-03-02 14:30:00 UTC",
        "Mon, 02 Mar 2026 14:30:00 GMT",
        "Tue, 2 March 2026 9:30 EST",
        "mar, 02 mar 2026 20:00:00 +05:30",
        "02 Mar 26 14:30:00 Z",
        "Mon Mar 2 15:30:00 2026 +0100",
        "Mon Mar  2 14:30:00 UTC 2026",
        "Mon Mar 02 2026 15:30:00 GMT+0100 (Central European Standard Time)",
        "March 2nd, 2026 at 2:30pm UTC",
        " 1772461800 ",
        "1772461800.25",
        "1772461800000",
    ] {
        assert_eq!(read(text).as_deref(), Ok("2026-03-02T14:30:00Z"), "{text}");
    }
}

#[test]
fn a_day_stays_a_day_and_a_missing_zone_is_not_invented() {
    for text in
        ["2026-03-20", "20260320", "2026/3/20", "20.03.2026", "3/20/2026", "20-Mar-2026", "Mar. 20, 2026"]
    {
        assert_eq!(read(text).as_deref(), Ok("2026-03-20"), "{text}");
    }
    for text in ["2026-03-20 00:05", "Fri, Mar 20 2026 12:05:00 AM"] {
        assert_eq!(read(text).as_deref(), Ok("2026-03-20T00:05:00"), "{text}");
    }
}

#[test]
fn names_what_is_ambiguous_and_refuses_the_rest() {
    for text in ["03/02/2026", "3.2.2026 10:00", "20/03/26"] {
        assert_eq!(read(text), Err(DateError::AmbiguousOrder), "{text}");
    }
    assert_eq!(read("2 Mar 2026 10:00 IST"), Err(DateError::AmbiguousZone));
    for text in ["", "0", "2026", "March 2026", "yesterday", "2026-02-30", "46083", "2 Mar 2026 25:00"] {
        assert_eq!(read(text), Err(DateError::Unreadable), "{text}");
    }
}

#[test]
fn a_day_is_future_until_it_begins_somewhere() {
    let day: Dated = "2026-03-03".parse().unwrap();
    assert!(day.is_future("2026-03-02T09:00:00Z".parse().unwrap()));
    assert!(!day.is_future("2026-03-02T22:00:00Z".parse().unwrap()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_the_rfc_2822_printer(second in 0..4_000_000_000_i64, quarters in -48..56) {
        let instant = Timestamp::from_second(second).unwrap();
        let zone = jiff::tz::Offset::from_seconds(quarters * 900).unwrap().to_time_zone();
        let text = jiff::fmt::rfc2822::to_string(&instant.to_zoned_datetime(zone)).unwrap();
        assert_eq!(text.parse(), Ok(Dated::Instant(instant)), "{text}");
    }

    #[test]
    fn what_it_accepts_it_reads_back(text in "([0-9]{1,4}|mar|pm|gmt|é|[-+:/., ]){1,12}") {
        if let Ok(dated) = text.parse::<Dated>() {
            assert_eq!(dated.to_string().parse(), Ok(dated), "{text}");
        }
    }
}
