//! A flow's session: what its steps are told, and what its success leaves behind.

mod recap;

use std::collections::HashSet;

use jiff::tz::TimeZone;
use serde_json::json;
use taskflow_core::{Failure, StoreError, Tx};
use taskflow_lobster::expr::Scope;
use taskflow_lobster::machine::Start;
use taskflow_session::{Context, Memory, NoteError, Session, SessionId, notes, sessions, stories, summaries};

pub(crate) use self::recap::recap;
use crate::definition::added_steps;
use crate::perform::Job;
use crate::{Error, Facts, Launch};

const NO_SESSION: &str = "`new_only` needs a session to remember what was delivered, and this run is isolated; \
                          add `session: session:NAME` to the workflow, or pass `--session session:NAME`";

/// The variable in which a command finds its session's memory.
pub(crate) const VARIABLE: &str = "TASKFLOW_SESSION_JSON";

/// What a person can do to a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SessionChange {
    AddNote(String),
    RemoveNote(u32),
    Reset,
}

impl SessionChange {
    pub fn apply(self, tx: &Tx, session: &SessionId) -> Result<(), Error> {
        let noted = match self {
            Self::AddNote(text) => notes::add(tx, session, &text).map(drop),
            Self::RemoveNote(id) => notes::remove(tx, session, id),
            Self::Reset => {
                return sessions::reset(tx, session)?.then_some(()).ok_or_else(|| unknown(session));
            }
        };
        noted.map_err(|error| match error {
            NoteError::Store(error) => error.into(),
            refusal => Error::refused(refusal),
        })
    }
}

pub fn unknown(session: &SessionId) -> Error {
    Error::NotFound(format!("there is no session `{session}`; `taskflow sessions list` shows them"))
}

/// The zone of the flow's schedule, or else this machine's.
pub fn zone(job: &Job) -> TimeZone {
    zone_named(job.facts.audience.zone.as_deref())
}

pub(crate) fn zone_named(name: Option<&str>) -> TimeZone {
    name.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
}

/// The date and the session's memory, for a model.
pub async fn context(job: &Job) -> Result<Context, Failure> {
    let (facts, zone) = (job.facts.clone(), zone(job));
    let load = move |tx: &Tx| {
        let context = Context::load(tx, &facts.session, &facts.audience.readers, &zone)?;
        Ok::<_, StoreError>(context.for_slot(facts.slot.as_ref().map(|slot| slot.at), &zone))
    };
    job.engine.store.read(load).await.map_err(Failure::transient)
}

/// The keys of the stories that have reached all of the flow's readers, for `new_only`.
pub async fn seen(job: &Job) -> Result<HashSet<String>, Failure> {
    let session = job.facts.session.id().cloned().ok_or_else(|| Failure::fatal(NO_SESSION))?;
    let readers = job.facts.audience.readers.clone();
    job.engine.store.read(move |tx| stories::seen(tx, &session, &readers)).await.map_err(Failure::transient)
}

/// The value of [`VARIABLE`].
pub(crate) fn as_json(tx: &Tx, session: &Session, readers: &[String]) -> Result<String, StoreError> {
    Ok(json!(Memory::load(tx, session, readers)?).to_string())
}

/// Refuses a run that asks for a memory which it does not have.
pub(crate) fn check(launch: &Launch) -> Result<(), Error> {
    let scope = Scope::new(launch.start.args.clone());
    let wants_news = added_steps(&launch.definition.workflow, "provenance")
        .any(|(_, rules)| rules.body.render(&scope).is_ok_and(|rules| rules["new_only"] == true));
    if wants_news && launch.facts.session == Session::Isolated {
        return Err(Error::refused(format_args!("{}: {NO_SESSION}", launch.facts.file.display())));
    }
    Ok(())
}

/// Gives a flow that is about to be recorded its memory.
pub(crate) fn begin(tx: &Tx, launch: &mut Launch) -> Result<(), Error> {
    check(launch)?;
    Ok(brief(tx, &launch.facts, &mut launch.start)?)
}

/// Sets the variable in which the flow's commands find their session's memory.
pub fn brief(tx: &Tx, facts: &Facts, start: &mut Start) -> Result<(), StoreError> {
    start.env.set(VARIABLE, as_json(tx, &facts.session, &facts.audience.readers)?);
    Ok(())
}

/// Adds what a successful flow said to its session.
pub(crate) fn remember(tx: &Tx, facts: &Facts, recap: Option<&str>) -> Result<(), StoreError> {
    let remembered = facts.session.id().zip(recap);
    remembered.map_or(Ok(()), |(session, recap)| summaries::add(tx, session, &facts.flow_id, recap))
}
