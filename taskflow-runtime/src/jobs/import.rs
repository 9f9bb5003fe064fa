//! OpenClaw's jobs. They arrive disabled, so that none fires both there and here.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_connectors::channels::Destination;
use taskflow_core::import::{DATABASE, ImportError, LeftOut, Snapshot, Tally};
use taskflow_core::{Period, Tx};
use taskflow_cron::{
    Command, Delivery, DeliveryMode, JobSpec, Message, Payload, Policy, Schedule, Timing, jobs,
};
use taskflow_session::Session;

use crate::Error;

/// The declaration keys of the jobs that OpenClaw keeps for itself.
const BUILT_IN: [&str; 3] = ["heartbeat:", "memory-core:", "skill-collection-review:"];

/// The jobs of a state folder, by id, each translated or with the reason why it cannot be.
pub struct Jobs(Vec<(String, Result<Translated, String>)>);

#[derive(Debug, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub tally: Tally,
    /// How the jobs that were imported work differently here.
    pub remarks: Vec<String>,
}

struct Translated {
    spec: JobSpec,
    remarks: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Theirs {
    name: String,
    display_name: Option<String>,
    description: Option<String>,
    declaration_key: Option<String>,
    agent_id: Option<String>,
    #[serde(default)]
    delete_after_run: bool,
    schedule: Value,
    session_target: Option<String>,
    payload: Value,
    trigger: Option<Value>,
    #[serde(default)]
    delivery: Value,
    #[serde(default)]
    failure_alert: Value,
}

impl Jobs {
    pub fn read(folder: &Path) -> Result<Self, ImportError> {
        let path = folder.join(DATABASE);
        if !path.exists() {
            return Ok(Self(Vec::new()));
        }
        let rows = rows(&Snapshot::take(&path)?).map_err(|cause| ImportError::unreadable(&path, cause))?;
        let translate = |(id, name, json): (String, String, String)| {
            let theirs = serde_json::from_str::<Theirs>(&json)
                .map_err(|cause| format!("it is not understood: {cause}"));
            (id, theirs.and_then(Theirs::translate).map_err(|reason| format!("{name}: {reason}")))
        };
        Ok(Self(rows.into_iter().map(translate).collect()))
    }

    /// Adds the jobs that are new. One that is here already is never overwritten.
    pub fn store(self, tx: &Tx) -> Result<Report, Error> {
        let mut report = Report::default();
        for (id, translated) in self.0 {
            match translated {
                Ok(job) => report.add(tx, id, job)?,
                Err(reason) => report.tally.left_out.push(LeftOut { id, reason }),
            }
        }
        Ok(report)
    }
}

impl Report {
    fn add(&mut self, tx: &Tx, id: String, Translated { spec, remarks }: Translated) -> Result<(), Error> {
        let namesake = spec.declaration_key.as_deref().map(|key| jobs::declared(tx, key)).transpose()?;
        match jobs::get(tx, &id)?.or(namesake.flatten()) {
            Some(ours) if ours.spec == spec => self.tally.unchanged += 1,
            Some(_) => {
                let reason = format!("{}: a different version is here already, and was kept", spec.name);
                self.tally.left_out.push(LeftOut { id, reason });
            }
            None => {
                self.remarks.extend(remarks.iter().map(|remark| format!("{}: {remark}", spec.name)));
                jobs::add_as(tx, id, spec, false)?;
                self.tally.imported += 1;
            }
        }
        Ok(())
    }
}

fn rows(copy: &Snapshot) -> rusqlite::Result<Vec<(String, String, String)>> {
    if !copy.table_exists(None::<&str>, "cron_jobs")? {
        return Ok(Vec::new());
    }
    let mut query = copy.prepare("SELECT job_id, name, job_json FROM cron_jobs ORDER BY rowid")?;
    query.query_map([], |row| row.try_into())?.collect()
}

impl Theirs {
    fn translate(self) -> Result<Translated, String> {
        if self.declaration_key.iter().any(|key| BUILT_IN.iter().any(|prefix| key.starts_with(prefix))) {
            return Err("it is one of OpenClaw's own".into());
        }
        if self.trigger.is_some() {
            return Err("it has a trigger script, which only OpenClaw runs".into());
        }
        let session = self.session_target.as_deref().unwrap_or("isolated").parse::<Session>();
        let (payload, delivery) = (self.payload()?, self.delivery()?);
        let mut remarks = Vec::new();
        if matches!(payload, Payload::Message(_)) {
            remarks.push(
                "it needs `openclaw agent`; `cron edit --clear-agent` makes it a model turn with no tools",
            );
        }
        if delivery.is_none() && self.delivery["mode"] == "announce" {
            remarks.push(
                "it announced to the last chat, and has no destination here; set one with `cron edit --to`",
            );
        }
        let on_failure = route(&self.failure_alert)?.or(route(&self.delivery["failureDestination"])?);
        let spec = JobSpec {
            session: Some(session.map_err(|problem| problem.to_string())?.to_string()),
            delivery,
            on_failure: Vec::from_iter(on_failure.map(String::from)),
            delete_after_run: self.delete_after_run,
            ..JobSpec::new(&self.name, self.schedule()?, payload)
        };
        let Self { display_name, description, declaration_key, .. } = self;
        Ok(Translated { spec: JobSpec { display_name, description, declaration_key, ..spec }, remarks })
    }

    fn schedule(&self) -> Result<Schedule, String> {
        let timing = match self.schedule["kind"].as_str().unwrap_or_default() {
            "at" | "every" | "cron" => {
                Timing::deserialize(&self.schedule).map_err(|cause| cause.to_string())?
            }
            kind => return Err(format!("its schedule is `{kind}`, and here jobs start only by the clock")),
        };
        let stagger =
            Period(std::time::Duration::from_millis(self.schedule["staggerMs"].as_u64().unwrap_or(0)));
        let usual = Policy::default();
        let timeout =
            self.payload["timeoutSeconds"].as_u64().map_or(usual.timeout, Policy::timeout_of_seconds);
        Ok(Schedule { timing, policy: Policy { stagger, timeout, ..usual } })
    }

    fn payload(&self) -> Result<Payload, String> {
        let text = |name: &str| self.payload[name].as_str().map(str::to_owned);
        let required = |name: &str| text(name).ok_or_else(|| format!("its payload has no `{name}`"));
        Ok(match self.payload["kind"].as_str().unwrap_or_default() {
            "systemEvent" => Payload::Reminder { text: required("text")? },
            "agentTurn" => Payload::Message(Message {
                message: required("message")?,
                models: Vec::from_iter(text("model")),
                agent: self.agent_id.clone().or_else(|| Some("main".into())),
            }),
            "command" => {
                let command = Command::deserialize(&self.payload).map_err(|cause| cause.to_string())?;
                let cwd = std::env::home_dir().unwrap_or_else(|| "/".into()).join(&command.cwd);
                Payload::Command(Command { cwd, ..command })
            }
            kind => return Err(format!("its payload is `{kind}`, which only OpenClaw runs")),
        })
    }

    fn delivery(&self) -> Result<Option<Delivery>, String> {
        let Ok(mode) = DeliveryMode::deserialize(&self.delivery["mode"]) else { return Ok(None) };
        let best_effort = self.delivery["bestEffort"] == true;
        Ok(route(&self.delivery)?.map(|to| Delivery { mode, destination: to.into(), best_effort }))
    }
}

/// The destination that `{mode, channel, to, threadId}` names, if it names one.
fn route(route: &Value) -> Result<Option<Destination>, String> {
    let channel = if route["mode"] == "webhook" { Some("webhook") } else { route["channel"].as_str() };
    let Some((channel, to)) = channel.filter(|channel| *channel != "last").zip(route["to"].as_str()) else {
        return Ok(None);
    };
    let to = match &route["threadId"] {
        Value::Number(topic) if channel == "telegram" => format!("{to}:topic:{topic}"),
        Value::String(topic) if channel == "telegram" => format!("{to}:topic:{topic}"),
        _ => to.to_owned(),
    };
    Destination::from_openclaw(channel, &to).map(Some).map_err(|problem| problem.to_string())
}
