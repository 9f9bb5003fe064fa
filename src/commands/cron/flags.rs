//! The flags that describe a job, for `add` and `edit` alike.

use anyhow::{Result, bail};
use jiff::Timestamp;
use taskflow_connectors::channels::Destination;
use taskflow_cron::{Delivery, DeliveryMode, JobSpec, Payload, Schedule, ScheduleSpec, Timing};
use taskflow_runtime::Definition;
use taskflow_session::Session;

use super::foreign::ForeignFlags;
use super::payload::PayloadFlags;
use super::timing::TimingFlags;

const LONGEST_DERIVED_NAME: usize = 40;

#[derive(clap::Args)]
pub struct JobFlags {
    /// What to call it [default: its workflow's name, or the start of its command or text]
    #[arg(long)]
    name: Option<String>,
    /// A label for people
    #[arg(long, value_name = "TEXT")]
    display_name: Option<String>,
    #[arg(long, hide = true, conflicts_with = "display_name")]
    clear_display_name: bool,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// What its runs remember [default: the workflow's `session`; `main` for a reminder; else `isolated`]
    #[arg(long, value_name = "isolated|main|session:ID")]
    session: Option<Session>,
    /// Remove a one-time job once it has succeeded [the default]
    #[arg(long, conflicts_with = "keep_after_run")]
    delete_after_run: bool,
    /// Keep a one-time job after it has succeeded
    #[arg(long)]
    keep_after_run: bool,
    /// OpenClaw's `next-heartbeat` has no meaning here.
    #[arg(long, hide = true, value_parser = ["now"])]
    wake: Option<String>,
    #[command(flatten)]
    timing: TimingFlags,
    #[command(flatten)]
    payload: PayloadFlags,
    #[command(flatten)]
    delivery: DeliveryFlags,
    #[command(flatten)]
    failure: FailureFlags,
    #[command(flatten)]
    _foreign: ForeignFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Delivery")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct DeliveryFlags {
    /// Send each run's result to --to, which implies this
    #[arg(long, alias = "deliver")]
    announce: bool,
    /// The kind of --to: slack, telegram, discord, email, or any channel of an OpenClaw gateway
    #[arg(long, requires = "to")]
    channel: Option<String>,
    /// A target on --channel, or a whole destination such as slack:C0123456789
    #[arg(long, value_name = "TARGET", allow_negative_numbers = true)]
    to: Option<String>,
    /// A Telegram topic
    #[arg(long, value_name = "ID", requires = "to")]
    thread_id: Option<u64>,
    /// Post a JSON record of each run that ends, in place of --announce
    #[arg(long, value_name = "URL", conflicts_with_all = ["announce", "to"])]
    webhook: Option<String>,
    /// Send nothing
    #[arg(long, aliases = ["clear-to", "clear-channel"], conflicts_with_all = ["announce", "to", "webhook"])]
    no_deliver: bool,
    /// Raise no alert if the result does not arrive
    #[arg(long)]
    best_effort_deliver: bool,
    #[arg(long, hide = true, conflicts_with = "best_effort_deliver")]
    no_best_effort_deliver: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Delivery")]
struct FailureFlags {
    /// Where alerts go. Repeat it for several [default: the workflow's `on_failure`, else the configuration's]
    #[arg(long, value_name = "DESTINATION")]
    on_failure: Vec<String>,
    /// Go back to that default
    #[arg(long, conflicts_with_all = ["on_failure", "failure_alert_to"])]
    clear_on_failure: bool,
    #[arg(long, hide = true, allow_negative_numbers = true)]
    failure_alert_to: Option<String>,
    #[arg(long, hide = true, requires = "failure_alert_to")]
    failure_alert_channel: Option<String>,
    #[arg(long, hide = true, requires = "failure_alert_to", value_parser = ["announce", "webhook"])]
    failure_alert_mode: Option<String>,
    /// Alerts are always on.
    #[arg(long, hide = true)]
    failure_alert: bool,
}

impl JobFlags {
    /// Takes in OpenClaw's two words without flags.
    pub fn with_words(mut self, first: Option<String>, message: Option<String>) -> Result<Self> {
        match first {
            Some(schedule) if !self.timing.is_given() => self.timing.read(schedule),
            Some(name) if self.name.is_some() => {
                bail!("unexpected `{name}`: flags give both the schedule and the name")
            }
            name => self.name = self.name.or(name),
        }
        self.payload.message = self.payload.message.or(message);
        Ok(self)
    }

    /// A new job, or `earlier` with whatever the flags name changed.
    pub fn into_spec(self, earlier: Option<&JobSpec>, now: Timestamp) -> Result<JobSpec> {
        let payload = self.payload.into_payload(earlier.map(|spec| &spec.payload))?;
        let base = match earlier {
            Some(earlier) => Some(earlier.schedule.clone()),
            None if self.timing.is_given() => None,
            None => own_schedule(&payload, now)?,
        };
        let schedule = self.timing.into_schedule(base.as_ref(), now)?;
        let is_once = |timing: &Timing| matches!(timing, Timing::At { .. });
        let was_kept = earlier.is_some_and(|spec| is_once(&spec.schedule.timing) && !spec.delete_after_run);
        let is_kept = self.keep_after_run || was_kept && !self.delete_after_run;
        let mut spec = match earlier {
            Some(earlier) => JobSpec { schedule, payload, ..earlier.clone() },
            None => JobSpec {
                session: matches!(payload, Payload::Reminder { .. }).then(|| "main".into()),
                ..JobSpec::new(name_after(&payload), schedule, payload)
            },
        };
        spec.name = self.name.map_or(spec.name, |name| name.trim().to_owned());
        spec.display_name = self.display_name.or(spec.display_name).filter(|_| !self.clear_display_name);
        spec.description = self.description.or(spec.description);
        spec.session = self.session.map(String::from).or(spec.session);
        spec.delete_after_run = is_once(&spec.schedule.timing) && !is_kept;
        spec.delivery = self.delivery.into_delivery(spec.delivery)?;
        spec.on_failure = self.failure.into_destinations(spec.on_failure)?;
        Ok(spec)
    }
}

impl DeliveryFlags {
    fn into_delivery(self, earlier: Option<Delivery>) -> Result<Option<Delivery>> {
        let was_best_effort = earlier.as_ref().is_some_and(|delivery| delivery.best_effort);
        let best_effort = self.best_effort_deliver || was_best_effort && !self.no_best_effort_deliver;
        let (mode, destination) = match (self.webhook, self.to, earlier) {
            _ if self.no_deliver => return Ok(None),
            (Some(url), ..) => (DeliveryMode::Webhook, destination(Some("webhook"), &url)?),
            (None, Some(to), _) => {
                let to = self.thread_id.iter().fold(to, |chat, topic| format!("{chat}:topic:{topic}"));
                (DeliveryMode::Announce, destination(self.channel.as_deref(), &to)?)
            }
            (None, None, Some(earlier)) if self.announce => (DeliveryMode::Announce, earlier.destination),
            (None, None, Some(earlier)) => (earlier.mode, earlier.destination),
            (None, None, None) if self.announce || self.best_effort_deliver => {
                bail!(
                    "there is no last chat to announce to; add a target, such as `--channel slack --to C0123456789`"
                )
            }
            (None, None, None) => return Ok(None),
        };
        Ok(Some(Delivery { mode, destination, best_effort }))
    }
}

impl FailureFlags {
    fn into_destinations(self, earlier: Vec<String>) -> Result<Vec<String>> {
        let channel = self.failure_alert_mode.filter(|mode| mode == "webhook").or(self.failure_alert_channel);
        let whole = self.on_failure.iter().map(|to| destination(None, to));
        let in_parts = self.failure_alert_to.iter().map(|to| destination(channel.as_deref(), to));
        let named = whole.chain(in_parts).collect::<Result<Vec<_>>>()?;
        Ok(if named.is_empty() && !self.clear_on_failure { earlier } else { named })
    }
}

/// A file's path is made absolute, since the daemon runs somewhere else.
fn destination(channel: Option<&str>, to: &str) -> Result<String> {
    let destination = match channel {
        Some("last") => bail!("there is no last chat here; name the channel, such as `--channel slack`"),
        Some(channel) => Destination::from_openclaw(channel, to)?,
        None => to.parse()?,
    };
    let written = String::from(destination);
    Ok(match written.strip_prefix("file:").filter(|path| !path.starts_with(['/', '~'])) {
        Some(path) => {
            format!("file:{}/{path}", std::env::current_dir()?.to_string_lossy().replace('%', "%%"))
        }
        None => written,
    })
}

/// The `schedule` in a workflow's file.
fn own_schedule(payload: &Payload, now: Timestamp) -> Result<Option<Schedule>> {
    let Payload::Workflow(workflow) = payload else { return Ok(None) };
    let definition = Definition::load(&workflow.path)?;
    let args = definition.workflow.bind_passed(workflow.args.clone())?;
    let written = definition.setting::<ScheduleSpec>("schedule", &args)?;
    Ok(written.map(|written| written.resolve(now)).transpose()?)
}

fn name_after(payload: &Payload) -> String {
    match payload {
        Payload::Workflow(workflow) if let Ok(definition) = Definition::load(&workflow.path) => {
            definition.name()
        }
        other => {
            let words = taskflow_core::one_line(&other.to_string());
            console::truncate_str(&words, LONGEST_DERIVED_NAME, "…").into_owned()
        }
    }
}
