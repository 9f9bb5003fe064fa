//! From the sources to a briefing that can be trusted.

mod grounding;
mod llm;
mod preflight;
mod providers;
mod ready;
mod screening;

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use taskflow_testkit::{Reply, Request, Server};

use crate::sandbox::Sandbox;

const RATES: &str = "https://bank.example/rates,2026";
const OIL: &str = "https://wire.example/oil";

/// Summarises `items.json` into `sent.json`.
const SUMMARIZE: &str = "
steps:
  - {id: items, run: cat items.json}
  - {id: brief, stdin: $items.json, summarize: {prompt: What moved markets?}}
  - {id: send, stdin: $brief.json, deliver: 'file:sent.json'}
";

fn hours_ago(hours: i64) -> String {
    format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(hours))
}

fn item(url: &str, as_of: &str, title: &str, content: &str) -> Value {
    json!({"sourceUrl": url, "retrievedAt": hours_ago(0), "asOf": as_of, "title": title, "content": content})
}

/// A model knows the first as `S1`.
fn news() -> Value {
    json!([
        item(RATES, "2026-03-02T09:00:00Z", "Bank holds rates as markets move", "The rate stays at 4.25%."),
        item(OIL, "2026-03-01T09:00:00Z", "Oil falls", "Brent fell to $71.40 a barrel."),
    ])
}

/// An Atom feed of `(link, age in hours, title)`.
fn feed(entries: &[(&str, i64, &str)]) -> String {
    let entry = |(link, age, title): &(&str, i64, &str)| {
        let date = hours_ago(*age);
        format!(
            "<entry><id>{link}</id><link href='{link}'/><title>{title}</title><updated>{date}</updated></entry>"
        )
    };
    let entries = entries.iter().map(entry).collect::<Vec<_>>().concat();
    format!("<feed xmlns='http://www.w3.org/2005/Atom'><title>Wire</title>{entries}</feed>")
}

/// The `detail` of a step of the latest flow.
fn detail(sandbox: &Sandbox, step: &str) -> Value {
    let listed = sandbox.json("flow list --json");
    let tasks = listed["flows"][0]["tasks"].as_array().unwrap();
    tasks.iter().rfind(|task| task["label"] == step).unwrap()["detail"].clone()
}

/// One field of each entry of a list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|entry| &entry[field]).collect()
}

/// An OpenAI-compatible provider.
struct Provider(Server);

impl Provider {
    fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let models = Reply::json(&json!({"data": []}));
        Self(Server::start(
            move |request| if request.method == "GET" { models.clone() } else { answer(request) },
        ))
    }

    /// Gives these replies in turn, and then the last again and again.
    fn scripted<const N: usize>(replies: [Reply; N]) -> Self {
        let asked = AtomicUsize::new(0);
        Self::start(move |_| replies[asked.fetch_add(1, Ordering::Relaxed).min(N - 1)].clone())
    }

    /// With `workflow` as `w.lobster`, the [`news`] in `items.json`, and this provider's model as the default.
    fn sandbox(&self, workflow: &str) -> Sandbox {
        Sandbox::new()
            .env("OPENAI_BASE_URL", self.0.url("/v1"))
            .env("TASKFLOW_MODEL", "openai/gpt-4o")
            .file("w.lobster", workflow)
            .file("items.json", news().to_string())
    }

    /// The body of each request for a completion.
    fn questions(&self) -> Vec<Value> {
        self.0.requests().iter().filter(|request| request.method == "POST").map(Request::json).collect()
    }
}

fn says(text: impl std::fmt::Display) -> Reply {
    Reply::json(&json!({
        "choices": [{"message": {"content": text.to_string()}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }))
}

/// An answer to `summarize`, as `(text, the id that it cites)`.
fn points(points: &[(&str, &str)]) -> Reply {
    let points: Vec<_> = points.iter().map(|(text, id)| json!({"text": text, "sources": [id]})).collect();
    says(json!({"points": points}))
}

fn refuses(status: u16, message: &str) -> Reply {
    Reply::status(status).header("Retry-After", "0").json_body(&json!({"error": {"message": message}}))
}

/// The JSON message that starts a question.
fn message(question: &Value) -> Value {
    serde_json::from_str(question["messages"][1]["content"].as_str().unwrap()).unwrap()
}

/// What the latest turn of a question says.
fn last_turn(question: &Value) -> &str {
    question["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

fn sent(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("sent.json")).unwrap()
}
