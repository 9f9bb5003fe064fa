//! Telling whoever asked for a task or flow how it stands, as far as its notify policy allows.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use taskflow_connectors::channels::{Content, Destination, Message, Notice};
use taskflow_core::flows::{Flow, NotifyPolicy};
use taskflow_core::id;
use taskflow_core::tasks::Task;

use crate::{Letter, Purpose};

/// A `requesterOrigin`: `{to: DESTINATION}`, or OpenClaw's `{channel, to}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    pub to: String,
    /// Where a relative path in `to` starts.
    #[serde(default)]
    pub folder: PathBuf,
}

impl Origin {
    fn read(origin: Option<&Value>) -> Option<(Destination, PathBuf)> {
        let Self { channel, to, folder } = Self::deserialize(origin?).ok()?;
        let destination =
            channel.map_or_else(|| to.parse(), |channel| Destination::from_openclaw(&channel, &to));
        Some((destination.ok()?, folder))
    }
}

/// The letter for a task that has just changed its status, if its requester is to get one. `output` is what
/// it produced. The task's delivery status follows the letter that tells of its end.
pub fn of_task(task: &Task, output: Option<Content>) -> Option<Letter> {
    let ended = task.status.is_final();
    let (to, folder) =
        Origin::read(task.requester_origin.as_ref()).filter(|_| wants(task.notify_policy, ended))?;
    let name = task.label.as_ref().unwrap_or(&task.task);
    let summary = task.terminal_summary.as_ref().or(task.progress_summary.as_ref());
    let detail = task.error.as_ref().or(summary.filter(|_| output.is_none()));
    let news = News { kind: "task", id: &task.task_id, name, status: task.status.into(), detail };
    let key = format!("{}/{}", task.task_id, task.status);
    let purpose = if ended { Purpose::Result } else { Purpose::Update };
    let letter = Letter::new(key, purpose, news.message(output, task.last_event_at), [to], folder);
    Some(Letter { task_id: ended.then(|| task.task_id.clone()), ..letter.about(&task.task_id) })
}

/// The letter for a flow that has just changed its status, if its requester is to get one.
pub fn of_flow(flow: &Flow) -> Option<Letter> {
    let wanted = wants(flow.notify_policy, flow.status.is_final());
    let (to, folder) = Origin::read(flow.requester_origin.as_ref()).filter(|_| wanted)?;
    let detail = flow.blocked_summary.as_ref();
    let news = News { kind: "flow", id: &flow.flow_id, name: &flow.goal, status: flow.status.into(), detail };
    let key = format!("{}/{}", flow.flow_id, flow.revision);
    Some(
        Letter::new(key, Purpose::Update, news.message(None, flow.updated_at), [to], folder)
            .about(&flow.flow_id),
    )
}

fn wants(policy: NotifyPolicy, ended: bool) -> bool {
    match policy {
        NotifyPolicy::DoneOnly => ended,
        NotifyPolicy::StateChanges => true,
        NotifyPolicy::Silent => false,
    }
}

struct News<'a> {
    kind: &'static str,
    id: &'a str,
    name: &'a str,
    status: &'static str,
    detail: Option<&'a String>,
}

impl News<'_> {
    const LONGEST_NAME: usize = 80;

    fn message(self, attached: Option<Content>, at: Timestamp) -> Message {
        let Self { kind, id, status, detail, .. } = self;
        let name: String = self.name.chars().take(Self::LONGEST_NAME).collect();
        let command = if kind == "task" { "tasks" } else { "flow" };
        let fields = [
            (format!("{kind}Id"), json!(id)),
            ("status".into(), json!(status)),
            ("detail".into(), json!(detail)),
        ];
        let notice = Notice {
            kind: format!("{kind}_update"),
            title: format!("{name}: {}", status.replace('_', " ")),
            facts: detail.map(|detail| ("Detail".to_owned(), detail.clone())).into_iter().collect(),
            actions: vec![("More".to_owned(), format!("taskflow {command} show {}", id::short(id)))],
            fields: fields.into_iter().collect(),
            attached,
        };
        Message::new(name, at, Content::Notice(Box::new(notice)))
    }
}
