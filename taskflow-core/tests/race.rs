//! Sixteen processes update one flow at once.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use serde_json::{Value, json};
use taskflow_core::flows::{Change, Controller, FlowError, NewFlow};

const RACERS: i64 = 16;
const UPDATES_EACH: i64 = 10;
/// Names the database to the copies of this test that do the racing.
const DATABASE: &str = "TASKFLOW_RACE_DATABASE";

#[tokio::test]
async fn racing_processes_lose_no_update() {
    if let Some(path) = env::var_os(DATABASE) {
        return race(path.as_ref()).await.unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.sqlite");
    let flows = Controller::open(&path).unwrap();
    flows.create(NewFlow::new("counter", "Count")).await.unwrap();

    let mut racer = Command::new(env::current_exe().unwrap());
    racer.env(DATABASE, &path).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut racers: Vec<_> = (0..RACERS).map(|_| racer.spawn().unwrap()).collect();
    for racer in &mut racers {
        drop(racer.stdin.take());
    }
    assert!(racers.iter_mut().all(|racer| racer.wait().unwrap().success()));

    let flow = flows.lookup("counter").await.unwrap();
    assert_eq!((flow.revision, flow.state), (RACERS * UPDATES_EACH, Some(json!(RACERS * UPDATES_EACH))));
}

/// Adds to the count in the flow's state, going on from the record that each conflict carries.
async fn race(database: &Path) -> Result<(), Box<dyn Error>> {
    let flows = Controller::open(database)?;
    let mut flow = flows.lookup("counter").await?;
    // The end of stdin is the starting signal.
    io::read_to_string(io::stdin())?;
    let mut applied = 0;
    while applied < UPDATES_EACH {
        let count = flow.state.as_ref().and_then(Value::as_i64).unwrap_or(0);
        flow = match flows.update(&flow, Change::progress().with_state(json!(count + 1))).await {
            Err(FlowError::Conflict(current)) => *current,
            outcome => outcome.inspect(|_| applied += 1)?,
        };
    }
    Ok(())
}
