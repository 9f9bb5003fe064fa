//! One prompt to an Agent Client Protocol agent.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, InitializeRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, StopReason, TextContent, ToolCallId, ToolKind,
};
use agent_client_protocol::{self as acp, Agent, ByteStreams, Client};
use serde_json::json;
use taskflow_core::Failure;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::Prompt;
use super::attempt::{Attempt, LARGEST_OUTPUT, Outcome, explained};
use crate::supervisor::{Process, Stream, Transcript, kill_group};

/// How long to read on from the agent's stderr once it is dead, since a process that left its group may hold it.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(super) async fn run(attempt: &Attempt, prompt: &Prompt) -> Outcome {
    let (mut child, stdin, stdout, stderr) = match spawn(attempt, prompt) {
        Ok(agent) => agent,
        Err(failure) => return Outcome::of(Err(failure)),
    };
    let log = attempt.log();
    let transcript = Transcript::new(&attempt.masker, Some(&log));
    let dialogue = Dialogue { prompt, transcript: &transcript, heard: Mutex::default() };

    let mut listening = std::pin::pin!(listen(stderr, &transcript));
    let mut has_more = true;
    let result = {
        let mut talking = std::pin::pin!(attempt.within_limits(dialogue.hold(stdin, stdout)));
        loop {
            tokio::select! {
                result = &mut talking => break result,
                () = &mut listening, if has_more => has_more = false,
                never = transcript.go_live() => match never {},
            }
        }
    };
    child.id().into_iter().for_each(|group| kill_group(group.cast_signed()));
    let _ = child.wait().await;
    if has_more {
        let _ = tokio::time::timeout(LAST_WORDS, listening).await;
    }
    dialogue.end_line();
    let stderr = transcript.finish(false);
    let result = result.map_err(|failure| Failure::new(failure.kind, explained(failure.message, &stderr)));
    Outcome::of(result).with("denied", json!(dialogue.heard().denied))
}

fn spawn(
    attempt: &Attempt,
    prompt: &Prompt,
) -> Result<(Child, ChildStdin, ChildStdout, ChildStderr), Failure> {
    let (program, args) =
        prompt.agent.split_first().ok_or_else(|| Failure::permanent("no agent is named"))?;
    let mut command = Command::new(program);
    command.args(args).current_dir(&prompt.cwd).envs(attempt.engine.env.overrides());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    let mut child = command
        .spawn()
        .map_err(|cause| Failure::permanent(format_args!("cannot start the agent `{program}`: {cause}")))?;
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => Ok((child, stdin, stdout, stderr)),
        _ => Err(Failure::permanent("the agent has no standard streams")),
    }
}

async fn listen(mut stderr: ChildStderr, transcript: &Transcript<'_>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        transcript.add(Stream::Stderr, &buffer[..count]);
    }
}

struct Dialogue<'a> {
    prompt: &'a Prompt,
    transcript: &'a Transcript<'a>,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    answer: String,
    /// Each call's kind and title, which a request for permission need not repeat.
    tools: HashMap<ToolCallId, (ToolKind, String)>,
    denied: Vec<String>,
    is_mid_line: bool,
}

impl Dialogue<'_> {
    async fn hold(&self, stdin: ChildStdin, stdout: ChildStdout) -> Result<String, Failure> {
        let transport =
            ByteStreams::new(stdin.compat_write(), stdout.take(Process::MAX_OUTPUT_BYTES).compat());
        let client = Client
            .v1()
            .on_receive_notification(
                async |notification: SessionNotification, _| {
                    self.hear(notification.update);
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async |request: RequestPermissionRequest, responder, _| {
                    responder.respond(RequestPermissionResponse::new(self.rule_on(request)))
                },
                acp::on_receive_request!(),
            );
        let problem = match client.connect_with(transport, async |agent| self.ask(agent).await).await {
            Ok(StopReason::EndTurn) => return Ok(std::mem::take(&mut self.heard().answer)),
            Ok(StopReason::Refusal) => "the agent refused the prompt".to_owned(),
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => "the agent stopped at its own limit".to_owned(),
            Ok(_) => "the agent stopped before it was done".to_owned(),
            Err(error) if acp::is_incoming_transport_closed(&error) => {
                "the agent exited without an answer; it must speak the Agent Client Protocol on stdin and stdout".into()
            }
            Err(error) => format!("the agent failed: {error}"),
        };
        Err(Failure::permanent(problem))
    }

    /// We offer the agent no files and no terminal of ours.
    async fn ask(&self, agent: ConnectionTo<Agent>) -> acp::Result<StopReason> {
        agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let session = agent.send_request(NewSessionRequest::new(&self.prompt.cwd)).block_task().await?;
        let content = vec![ContentBlock::Text(TextContent::new(self.prompt.message.clone()))];
        let answer = agent.send_request(PromptRequest::new(session.session_id, content)).block_task().await?;
        Ok(answer.stop_reason)
    }

    fn hear(&self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk { content: ContentBlock::Text(chunk), .. }) => {
                self.transcript.add(Stream::Stdout, chunk.text.as_bytes());
                let mut heard = self.heard();
                heard.is_mid_line = !chunk.text.ends_with('\n');
                if heard.answer.len() < LARGEST_OUTPUT {
                    heard.answer.push_str(&chunk.text);
                }
            }
            SessionUpdate::ToolCall(call) => {
                self.remark("tool", &call.title);
                self.heard().tools.insert(call.tool_call_id, (call.kind, call.title));
            }
            _ => {}
        }
    }

    /// Never grants a permission for good, since the agent would keep it beyond this task.
    fn rule_on(&self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let call = request.tool_call;
        let (kind, title) = self.heard().tools.get(&call.tool_call_id).cloned().unwrap_or_default();
        let (kind, title) = (call.fields.kind.unwrap_or(kind), call.fields.title.unwrap_or(title));
        let offered = |wanted| request.options.iter().find(|option| option.kind == wanted);
        let is_allowed = self.prompt.allow.iter().any(|permission| permission.covers(kind));
        let grant = offered(PermissionOptionKind::AllowOnce).filter(|_| is_allowed);
        self.remark(if grant.is_some() { "allowed" } else { "denied" }, &title);
        if grant.is_none() {
            self.heard().denied.push(title);
        }
        grant.or_else(|| offered(PermissionOptionKind::RejectOnce)).map_or(
            RequestPermissionOutcome::Cancelled,
            |option| {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
            },
        )
    }

    /// Writes a line of our own to the log.
    fn remark(&self, tag: &str, text: &str) {
        self.end_line();
        self.transcript.add(Stream::Stdout, format!("[{tag}] {text}\n").as_bytes());
    }

    fn end_line(&self) {
        if std::mem::take(&mut self.heard().is_mid_line) {
            self.transcript.add(Stream::Stdout, b"\n");
        }
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
