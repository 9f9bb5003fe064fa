//! A simulated year of restarts, edits and clock jumps, checked against slots worked out without croner.
//!
//! `TASKFLOW_ALL_ZONES=1` runs it in every IANA zone instead of a sample.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::civil::{DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use taskflow_core::Clock;

use super::{Scheduler, spec, time};
use crate::{Run, RunState, jobs, next_wake};

const START: &str = "2027-01-01T00:00:00Z";
const END: &str = "2028-01-01T00:00:00Z";
/// Every zone's offset, and every slot below, is a multiple of this.
const STEP: SignedDuration = SignedDuration::from_mins(15);

const SAMPLE: [&str; 8] = [
    "UTC",
    "America/New_York",
    "America/Havana",
    "America/Nuuk",
    "Antarctica/Troll",
    "Australia/Lord_Howe",
    "Africa/Casablanca",
    "Pacific/Chatham",
];

struct Rule {
    cron: &'static str,
    wildcard_hour: bool,
    matches: fn(DateTime) -> bool,
}

const RULES: [Rule; 4] = [
    Rule {
        cron: "30 2,14 * * *",
        wildcard_hour: false,
        matches: |at| at.minute() == 30 && at.hour() % 12 == 2,
    },
    Rule { cron: "0 0,1 * * *", wildcard_hour: false, matches: |at| at.minute() == 0 && at.hour() < 2 },
    Rule {
        cron: "45 23 * * SAT",
        wildcard_hour: false,
        matches: |at| (at.weekday(), at.hour(), at.minute()) == (Weekday::Saturday, 23, 45),
    },
    Rule {
        cron: "15 * * * SUN",
        wildcard_hour: true,
        matches: |at| at.minute() == 15 && at.weekday() == Weekday::Sunday,
    },
];

impl Rule {
    /// Watches a wall clock. A fixed time fires when the clock first reaches or passes it.
    fn slots(&self, zone: &TimeZone, after: Timestamp, through: Timestamp) -> Vec<Timestamp> {
        let mut now = Timestamp::from_second((after.as_second() / 86_400 - 1) * 86_400).unwrap();
        let mut reached = zone.to_datetime(now);
        let mut slots = Vec::new();
        while now + STEP <= through {
            now += STEP;
            let wall = zone.to_datetime(now);
            let mut due = self.wildcard_hour && (self.matches)(wall);
            while reached < wall {
                reached += STEP;
                due |= !self.wildcard_hour && (self.matches)(reached);
            }
            slots.extend((due && now > after).then_some(now));
        }
        slots
    }
}

struct Year {
    zone: String,
    random: Rng,
    scheduler: Scheduler,
    id: String,
    /// When each rule came into force, in order. `None` is a pause.
    eras: Vec<(Timestamp, Option<usize>)>,
    /// The latest time that the clock has shown.
    furthest: Timestamp,
    edited_at: Timestamp,
    started: BTreeSet<Timestamp>,
    running: Vec<Run>,
}

fn key(zone: &str, rule: usize, random: &mut Rng) -> Value {
    json!({
        "cron": RULES[rule].cron,
        "tz": zone,
        "catch_up": random.choice(["latest", "all", "none"]),
        "overlap": random.choice(["skip", "queue", "replace", "allow"]),
        "stagger": random.choice(["0s", "10m"]),
    })
}

impl Year {
    async fn begin(zone: &str, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let scheduler = Scheduler::at(START);
        let rule = random.usize(..RULES.len());
        let spec = spec(key(zone, rule, &mut random), time(START));
        let id = scheduler.write(|tx| jobs::add_as(tx, "brief".into(), spec, true)).await.id;
        let (eras, furthest) = (vec![(time(START), Some(rule))], time(START));
        Self {
            zone: zone.into(),
            random,
            scheduler,
            id,
            eras,
            furthest,
            edited_at: furthest,
            started: BTreeSet::new(),
            running: Vec::new(),
        }
    }

    async fn tick(&mut self, now: Timestamp) {
        self.furthest = self.furthest.max(now);
        // Now and then a run outlasts the next slot.
        if self.random.u8(..5) > 0 {
            self.scheduler.set_state(&std::mem::take(&mut self.running), RunState::Ok).await;
        }
        for run in self.scheduler.tick(now).await.0 {
            assert!(self.started.insert(run.slot), "{}: {} ran twice", self.zone, run.slot);
            self.running.push(run);
        }
    }

    async fn edit(&mut self) {
        let rule = (self.random.u8(..5) > 0).then(|| self.random.usize(..RULES.len()));
        let key = rule.map(|rule| key(&self.zone, rule, &mut self.random));
        let edit = self.scheduler.change(&self.id, move |tx, job| {
            jobs::set_enabled(tx, job, key.is_some())?;
            key.map_or(Ok(()), |key| jobs::update(tx, job, spec(key, tx.now())))
        });
        edit.await;
        self.edited_at = self.scheduler.clock.now();
        let (since, current) = *self.eras.last().unwrap();
        if rule != current {
            self.eras.push((since.max(self.scheduler.clock.now()), rule));
        }
    }

    async fn step(&mut self) {
        let now = self.scheduler.clock.now();
        let span = SignedDuration::from_secs(self.random.i64(1..4 * 86_400));
        let overdue_edit = self.edited_at + SignedDuration::from_hours(14 * 24) < now;
        match self.random.u8(..60) {
            _ if overdue_edit => self.edit().await,
            0 | 1 => {
                self.scheduler.awake_since = now + span;
                self.scheduler.clock.set(now + span);
                if self.random.bool() {
                    self.edit().await;
                }
                self.tick(now + span).await;
            }
            2 => self.tick(now + span).await,
            3 => self.tick(now - span).await,
            4 | 5 => self.edit().await,
            _ => {
                let wake = self.scheduler.write(next_wake).await.unwrap_or(now + span);
                let lateness = SignedDuration::from_millis(self.random.i64(0..50));
                self.tick(wake.clamp(now, now + span) + lateness).await;
            }
        }
    }

    /// Every slot of every era is in exactly one record, and every record stands for real slots.
    async fn check(self) {
        self.scheduler.clock.set(self.furthest);
        self.scheduler.change(&self.id, |tx, job| jobs::set_enabled(tx, job, false)).await;
        let zone = TimeZone::get(&self.zone).unwrap();
        let ends = self.eras.iter().skip(1).map(|era| era.0).chain([self.furthest]);
        let slots = self
            .eras
            .iter()
            .zip(ends)
            .filter_map(|(&(from, rule), to)| Some(RULES[rule?].slots(&zone, from, to)));
        let mut records: BTreeMap<_, _> = slots.flatten().map(|slot| (slot, 0)).collect();
        assert!(records.len() > 100 && self.started.len() > 50, "{}: too little happened", self.zone);
        for run in self.scheduler.history(&self.id).await {
            let covered = records.range_mut(run.slot..=run.last_slot).map(|(_, count)| *count += 1).count();
            // A slot can be dealt with, and then be edited out of the schedule once the clock is set back.
            let edited_out = covered == 0 && run.state != RunState::Missed && self.was_slot(&zone, run.slot);
            assert!(covered as u64 == run.slots || edited_out, "{}: {run:?} covers {covered}", self.zone);
            assert_eq!(run.started_at.is_some(), run.reason.is_none(), "{}: {run:?}", self.zone);
        }
        records.retain(|_, count| *count != 1);
        assert!(records.is_empty(), "{}: {records:?}", self.zone);
    }

    fn was_slot(&self, zone: &TimeZone, slot: Timestamp) -> bool {
        let earlier = self.eras.iter().filter(|era| era.0 < slot).filter_map(|era| era.1);
        earlier.into_iter().any(|rule| RULES[rule].slots(zone, slot - STEP, slot) == [slot])
    }
}

#[tokio::test]
async fn a_year_accounts_for_each_slot_once() {
    let zones: Vec<String> = match std::env::var_os("TASKFLOW_ALL_ZONES") {
        Some(_) => jiff::tz::db().available().map(|name| name.to_string()).collect(),
        None => SAMPLE.map(String::from).into(),
    };
    for (zone, seed) in zones.iter().zip(0..) {
        let mut year = Year::begin(zone, seed).await;
        while year.scheduler.clock.now() < time(END) {
            year.step().await;
        }
        year.check().await;
    }
    println!("{} zones", zones.len());
}
