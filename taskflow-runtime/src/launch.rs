//! Starting a flow.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use taskflow_core::flows::{self, NewFlow};
use taskflow_core::{Env, OneOrMany, SecretRef, Tx, id};
use taskflow_lobster::document;
use taskflow_lobster::machine::{self, Approvers, GateDefaults, Start};
use taskflow_lobster::pipeline::Viewer;
use taskflow_session::Session;

use crate::jobs::{Slot, slot};
use crate::messaging::Audience;
use crate::perform::preflight;
use crate::{Definition, Engine, Error, claims, definition, journal, memory, retry};

/// The controller id of every flow that runs a workflow.
pub const CONTROLLER: &str = "taskflow/workflow";

/// Where a flow's secrets are read from, for a flow that one of its steps starts to hide them too.
pub(crate) const SECRETS_VARIABLE: &str = "TASKFLOW_SECRETS";

/// What every part of the engine may know about a flow. It is fixed when the flow starts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub flow_id: String,
    /// The workflow's name.
    pub name: String,
    /// Its file. Empty for a bare pipeline.
    pub file: PathBuf,
    pub owner_key: String,
    pub starter: String,
    /// The variables listed under `secrets`, and what sources and checks refer to, here or in a child.
    pub secrets: Vec<SecretRef>,
    /// Those of them that the process which started the flow had.
    pub held_secrets: Vec<SecretRef>,
    /// A standing instruction to model steps.
    pub instruction: Option<String>,
    /// The failed flow whose finished steps this one reuses.
    pub retry_of: Option<String>,
    pub audience: Audience,
    /// Who is there to read the result.
    pub viewer: Viewer,
    pub session: Session,
    /// Set if a job started it.
    pub slot: Option<Slot>,
}

/// A flow that is ready to start. Whoever made it may adjust it first.
#[derive(Debug, Clone)]
pub struct Launch {
    pub definition: Arc<Definition>,
    pub facts: Facts,
    pub start: Start,
    /// For the daemon to run, and not the process that starts it.
    pub detached: bool,
}

impl Launch {
    /// A run of `definition` in `cwd`, with the args that its caller `passed`.
    pub fn new(
        engine: &Engine,
        definition: Arc<Definition>,
        passed: Map<String, Value>,
        cwd: PathBuf,
    ) -> Result<Self, Error> {
        let Definition { source, workflow, .. } = &*definition;
        let read = |path: &_| Some(document::read(path).ok()?.text);
        let start = Start {
            args: workflow.bind_passed(passed)?,
            children: machine::known_children(&source.path, workflow, &definition::compiler(), &read),
            gates: gate_defaults(&engine.env),
            ..Start::new(engine.clock.now(), source.clone(), cwd)
        };
        let flow_id = id::new();
        let secrets = secrets(&definition, &start, &engine.env)?;
        let facts = Facts {
            audience: Audience::of(&definition, &start, &flow_id)?,
            flow_id,
            name: definition.name(),
            file: source.path.clone(),
            owner_key: owner_key(&definition.name()),
            starter: start.gates.starter.clone(),
            session: definition.setting("session", &start.args)?.unwrap_or_default(),
            held_secrets: secrets.iter().filter(|secret| secret.read(&engine.env).is_ok()).cloned().collect(),
            secrets,
            ..Facts::default()
        };
        Ok(Self { definition, facts, start, detached: false })
    }

    /// Records the flow, for `driver` to run or else the daemon, which must then be woken.
    pub fn record(mut self, tx: &Tx, driver: Option<&str>) -> Result<(), Error> {
        self.facts.retry_of.iter().try_for_each(|failed| retry::require_unretried(tx, failed))?;
        memory::begin(tx, &mut self)?;
        slot::began(tx, &self.facts)?;
        open(tx, &self.facts, &self.start, driver)
    }
}

/// Writes the flow's own records.
pub(crate) fn open(tx: &Tx, facts: &Facts, start: &Start, driver: Option<&str>) -> Result<(), Error> {
    let Facts { flow_id, name, owner_key, .. } = facts;
    let new =
        NewFlow { flow_id: flow_id.clone(), owner_key: owner_key.clone(), ..NewFlow::new(CONTROLLER, name) };
    flows::create(tx, new)?;
    journal::open(tx, facts, start)?;
    Ok(claims::open(tx, flow_id, driver)?)
}

/// What the flows of the workflow with this name are filed under.
pub fn owner_key(workflow: &str) -> String {
    format!("workflow:{workflow}")
}

fn secrets(definition: &Definition, start: &Start, env: &Env) -> Result<Vec<SecretRef>, Error> {
    let children = Definition::children_in(start);
    let inherited = env.get(SECRETS_VARIABLE).and_then(|json| serde_json::from_str(&json).ok());
    let mut secrets: Vec<SecretRef> = inherited.unwrap_or_default();
    for definition in std::iter::once(definition).chain(&children) {
        let names: OneOrMany<String> = definition.setting("secrets", &start.args)?.unwrap_or_default();
        secrets.extend(names.0.into_iter().map(SecretRef::Env));
        secrets.extend(preflight::secrets(&definition.workflow, &start.args));
    }
    Ok(secrets)
}

fn gate_defaults(env: &Env) -> GateDefaults {
    let setting = |name: &str| env.get(&format!("LOBSTER_{name}")).map(|value| value.trim().to_owned());
    let is_yes = |value: String| matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "y" | "on");
    let initiated_by = setting("APPROVAL_INITIATED_BY");
    GateDefaults {
        starter: initiated_by.clone().unwrap_or_else(|| user(env)),
        approvers: Approvers {
            initiated_by,
            required_approver: setting("APPROVAL_REQUIRED_APPROVER"),
            require_different_approver: setting("APPROVAL_REQUIRE_DIFFERENT_APPROVER").is_some_and(is_yes),
        },
        envelope_bytes: setting("MAX_TOOL_ENVELOPE_BYTES")
            .and_then(|bytes| bytes.parse().ok())
            .filter(|&bytes| bytes >= 1024),
    }
}

/// The account that this process runs under.
pub fn user(env: &Env) -> String {
    let name = env.get("USER").or_else(|| env.get("LOGNAME"));
    name.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}
