//! The outside world, as a job gives it to its pipeline.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use taskflow_connectors::gateway::GatewayError;
use taskflow_connectors::http::{self, header};
use taskflow_connectors::models::{LlmTask, ModelList};
use taskflow_core::{Failure, Spend, Text};
use taskflow_lobster::pipeline::jq::Query;
use taskflow_lobster::pipeline::{Endpoint, Host};
use taskflow_lobster::shell::Invocation;

use super::{files, jq, message};
use crate::perform::Job;
use crate::supervisor::{Ending, Finished, Process, byte_limit};

/// A tool or a model can think for minutes. A step's `timeout_ms` sets a shorter limit.
const REPLY_TIMEOUT: Duration = Duration::from_mins(10);
const REPLY_LIMIT_VARIABLE: &str = "LOBSTER_MAX_HTTP_RESPONSE_BYTES";

pub(super) struct JobHost<'a> {
    job: &'a Job,
    /// The end of what each process wrote there.
    stderr: Mutex<String>,
}

impl<'a> JobHost<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, stderr: Mutex::default() }
    }

    pub fn into_stderr(self) -> String {
        self.stderr.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    async fn while_wanted<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let outcome = self.job.stop.run_until_cancelled(Box::pin(work)).await;
        outcome.unwrap_or_else(|| Err(Failure::permanent("it was stopped")))
    }

    async fn finish(&self, program: Invocation, stdin: String) -> Result<Finished, Failure> {
        let job = self.job;
        let mut env = job.env.clone();
        env.extend(program.env);
        let process = Process {
            direct: program.direct,
            stdin: job.blobs.scratch().keep(stdin).map_err(Failure::permanent)?,
            masker: job.masker.clone(),
            ..Process::new(program.argv, env, &job.cwd, job.blobs.scratch())
        };
        let stdin = process.stdin.clone();
        let finished = job.engine.supervisor.run_attached(process, &job.stop).await;
        self.discard(&stdin);
        let finished =
            finished.map_err(|error| Failure::permanent(error).within("cannot run the command"))?;
        self.stderr.lock().unwrap_or_else(PoisonError::into_inner).push_str(&finished.stderr);
        Ok(finished)
    }

    fn take(&self, text: &Text) -> Result<String, Failure> {
        let taken = self.job.blobs.read(text).map(Into::into).map_err(Failure::permanent);
        self.discard(text);
        taken
    }

    /// No checkpoint refers to what passes between stages. A file that stays goes with the flow.
    fn discard(&self, text: &Text) {
        if let Text::Stored(handle) = text {
            let _ = std::fs::remove_file(self.job.blobs.path(handle));
        }
    }

    async fn exchange(&self, to: &Endpoint, json: String) -> Result<String, Failure> {
        let limit = byte_limit(&self.job.env, REPLY_LIMIT_VARIABLE)?;
        let mut request =
            http::post(&to.url)?.timeout(REPLY_TIMEOUT).header(header::CONTENT_TYPE, "application/json");
        if let Some(token) = &to.token {
            request = request.bearer_auth(token);
        }
        let response = http::send(request.body(json)).await?;
        if let Some(limit) = limit.filter(|&limit| response.body.len() as u64 > limit) {
            return Err(Failure::permanent(format_args!(
                "{} sent more than the {limit} bytes that {REPLY_LIMIT_VARIABLE} allows",
                response.host
            )));
        }
        match response.status_error().map(Failure::from) {
            Some(failure) => Err(with_detail(&failure, &response.excerpt())),
            None => Ok(response.text().into()),
        }
    }
}

impl Host for JobHost<'_> {
    async fn run(&self, program: Invocation, stdin: String) -> Result<String, Failure> {
        let Finished { ending, stdout, stderr } = self.finish(program, stdin).await?;
        let stdout = self.take(&stdout)?;
        if ending == Ending::Exited(0) {
            return Ok(stdout);
        }
        Err(with_detail(&Failure::permanent(format_args!("the command {ending}")), &stderr))
    }

    async fn jq(&self, query: Query) -> Result<String, Failure> {
        let Some(program) = jq::program() else { return query.answer().map_err(Failure::permanent) };
        let finished =
            self.finish(program, serde_json::to_string(&query).map_err(Failure::permanent)?).await?;
        match finished.ending {
            Ending::Exited(0) => self.take(&finished.stdout),
            Ending::Exited(_) => Err(Failure::permanent(finished.stderr.trim())),
            Ending::Signalled(_) => {
                Err(Failure::permanent("the program recurses too deeply, or ran out of memory"))
            }
            ending => Err(Failure::permanent(format_args!("the program {ending}"))),
        }
    }

    async fn post(&self, to: &Endpoint, json: String) -> Result<String, Failure> {
        self.while_wanted(self.exchange(to, json)).await
    }

    async fn read(&self, path: &Path) -> Result<Option<String>, Failure> {
        self.while_wanted(files::read(self.job.work.base().join(path))).await
    }

    async fn replace(&self, path: &Path, text: String) -> Result<Option<String>, Failure> {
        self.while_wanted(files::replace(self.job.work.base().join(path), text)).await
    }

    fn gateway(&self) -> Result<Option<Endpoint>, Failure> {
        let config = &self.job.engine.config.gateway;
        let Some(url) = config.url.clone() else { return Ok(None) };
        let token = config.token.as_ref().map(|token| token.read(&self.job.env)).transpose();
        Ok(Some(Endpoint { url, token: token.map_err(GatewayError::from)? }))
    }

    fn default_model(&self) -> Option<String> {
        let chain = self.job.engine.config.models.select(&ModelList::default(), &self.job.env).ok()?;
        chain.first().filter(|model| !model.is_extractive()).map(ToString::to_string)
    }

    async fn ask_model(&self, args: Value) -> Result<Value, Failure> {
        let task: LlmTask = serde_json::from_value(args).map_err(Failure::permanent)?;
        let models = self.job.models();
        self.while_wanted(models.llm_task(&task))
            .await
            .map_err(|failure| failure.within("with no gateway or adapter"))
    }

    async fn send_message(&self, place: &str, args: Value) -> Result<Value, Failure> {
        self.while_wanted(message::send(self.job, place, args)).await
    }

    fn spend(&self, spend: Spend) {
        self.job.spend(spend);
    }

    fn print(&self, text: String) {
        self.job.print(text);
    }

    fn now(&self) -> Timestamp {
        self.job.engine.clock.now()
    }
}

fn with_detail(failure: &Failure, detail: &str) -> Failure {
    Failure::new(failure.kind, format!("{failure}: {}", detail.trim()).trim_end_matches([':', ' ']))
}
