//! The connection to Temporal, and the calls that commands and workers both make.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use taskflow_runtime::Engine;
use taskflow_runtime::remote::TemporalConfig;
use temporalio_client::errors::{
    WorkflowInteractionError, WorkflowQueryError, WorkflowStartError, WorkflowUpdateError,
};
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, GrpcCompression, TlsOptions,
    WorkflowCancelOptions, WorkflowDescribeOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowIdReusePolicy, WorkflowQueryOptions, WorkflowStartOptions,
};
use temporalio_common::data_converters::{DataConverter, DefaultFailureConverter, PayloadConverter};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use url::Url;

use crate::error::{Error, root_cause};
use crate::flow::{Carried, Flow, Opening, Page, Wanted};
use crate::shelf::Shelf;

pub const CUT_OFF: &str = "its workflow was terminated in Temporal";
/// Long enough for another worker to take over from one that has died.
const ANSWER_PATIENCE: Duration = Duration::from_secs(20);
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// A worker that is alive asks for work at least this often.
const POLL_INTERVAL: Duration = Duration::from_secs(70);

/// Cheap to clone.
#[derive(Clone)]
pub struct Hub {
    pub client: Client,
    pub config: Arc<TemporalConfig>,
    pub shelf: Shelf,
}

/// How far a Temporal workflow has got. It takes no worker to find that out.
pub struct Standing {
    /// Changes whenever the workflow does.
    pub mark: String,
    pub status: WorkflowExecutionStatus,
}

impl Standing {
    /// Whether it was stopped from outside, with no chance to record its end.
    pub fn is_cut_off(&self) -> bool {
        use WorkflowExecutionStatus::{Terminated, TimedOut};
        matches!(self.status, Terminated | TimedOut)
    }
}

impl Hub {
    pub async fn connect(engine: &Engine) -> Result<Self, Error> {
        taskflow_connectors::http::choose_cryptography();
        let config = engine.config.temporal.clone();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if config.task_queue.is_empty() || !config.task_queue.chars().all(is_plain) {
            return Err(Error::refused("a task queue's name takes only letters, digits, `-`, `_` and `.`"));
        }
        let shelf = Shelf::open(&config)?;
        let converter = DataConverter::new(
            PayloadConverter::default(),
            DefaultFailureConverter::new(false),
            shelf.clone(),
        );
        let connection = Connection::connect(connection_options(engine)?).await.map_err(|error| {
            let (address, cause) = (config.address.as_deref().unwrap_or_default(), root_cause(&error));
            Error::refused(format_args!("cannot reach Temporal at {address}: {cause}"))
        })?;
        let options = ClientOptions::new(&config.namespace).data_converter(converter).build();
        let client = Client::new(connection, options).map_err(Error::temporal)?;
        Ok(Self { client, config: Arc::new(config), shelf })
    }

    pub fn flow(&self, flow_id: &str) -> WorkflowHandle<Client, Flow> {
        self.client.get_workflow_handle(flow_id)
    }

    pub fn opening(
        &self,
        facts: taskflow_runtime::Facts,
        start: taskflow_lobster::machine::Start,
    ) -> Opening {
        Opening { facts, start, lost_after: self.config.lost_after, has_store: self.shelf.has_store() }
    }

    /// Says whether the flow is new.
    pub async fn start(&self, flow: Carried) -> Result<bool, Error> {
        self.shelf.require_room("the workflow, with its args,", &flow)?;
        let facts = &flow.opening.facts;
        let options = WorkflowStartOptions::new(&self.config.task_queue, &facts.flow_id)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .static_summary(&facts.name)
            .build();
        match self.client.start_workflow(Flow::run, flow, options).await {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(Error::temporal(error)),
        }
    }

    /// A flow that has ended stays as it is.
    pub async fn cancel(&self, flow_id: &str) -> Result<(), Error> {
        match self.flow(flow_id).cancel(WorkflowCancelOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(Error::temporal(error)),
        }
    }

    pub async fn page(&self, flow_id: &str, wanted: Wanted) -> Result<Page, Error> {
        let flow = self.flow(flow_id);
        let page = self.query(flow.query(Flow::chronicle, wanted, WorkflowQueryOptions::default())).await?;
        page.ok_or_else(|| Error::Temporal(format!("the history of flow {flow_id} is no longer kept")))
    }

    /// `None` if Temporal has no such workflow.
    pub async fn standing(&self, id: &str) -> Result<Option<Standing>, Error> {
        match self.flow(id).describe(WorkflowDescribeOptions::default()).await {
            Ok(found) => {
                let mark = format!("{} {}", found.run_id(), found.history_length());
                Ok(Some(Standing { mark, status: found.status() }))
            }
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            Err(error) => Err(Error::temporal(error)),
        }
    }

    pub async fn has_workers(&self) -> Result<bool, Error> {
        let request = DescribeTaskQueueRequest {
            namespace: self.config.namespace.clone(),
            task_queue: Some(TaskQueue { name: self.config.task_queue.clone(), ..TaskQueue::default() }),
            ..DescribeTaskQueueRequest::default()
        };
        let mut service = self.client.connection().workflow_service();
        let queue = service.describe_task_queue(request.into_request()).await.map_err(Error::temporal)?;
        let lately = taskflow_core::Period(POLL_INTERVAL).before(jiff::Timestamp::now()).as_second();
        Ok(queue
            .get_ref()
            .pollers
            .iter()
            .any(|poller| poller.last_access_time.is_some_and(|at| at.seconds > lately)))
    }

    /// `None` if Temporal has no such workflow.
    pub async fn query<T>(
        &self,
        call: impl Future<Output = Result<T, WorkflowQueryError>>,
    ) -> Result<Option<T>, Error> {
        match self.answer(call).await? {
            Ok(answer) => Ok(Some(answer)),
            Err(WorkflowQueryError::NotFound(_)) => Ok(None),
            Err(WorkflowQueryError::Rpc(status)) => Err(Error::of_call(status, &self.config.task_queue)),
            Err(error) => Err(Error::temporal(error)),
        }
    }

    pub async fn update<T>(
        &self,
        call: impl Future<Output = Result<T, WorkflowUpdateError>>,
    ) -> Result<T, Error> {
        self.answer(call).await?.map_err(|error| match error {
            WorkflowUpdateError::Failed(refusal) => Error::refused(refusal.message),
            WorkflowUpdateError::NotFound(_) => Error::refused("the flow has ended"),
            WorkflowUpdateError::Rpc(status) => Error::of_call(status, &self.config.task_queue),
            error => Error::temporal(error),
        })
    }

    /// Waits for a call that only a worker can answer.
    pub async fn answer<T>(&self, call: impl Future<Output = T>) -> Result<T, Error> {
        let answer = tokio::time::timeout(ANSWER_PATIENCE, Box::pin(call)).await;
        answer.map_err(|_| Error::NoWorker(self.config.task_queue.clone()))
    }
}

fn connection_options(engine: &Engine) -> Result<ConnectionOptions, Error> {
    let config = &engine.config.temporal;
    let api_key =
        config.api_key.as_ref().map(|key| key.read(&engine.env)).transpose().map_err(Error::refused)?;
    let tls = tls_options(engine)?;
    let address = config.address.as_deref().unwrap_or_default();
    let target = Url::parse(&format!("{}://{address}", if tls.is_some() { "https" } else { "http" })).ok();
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let target = target.filter(|_| has_port && !address.contains(['/', '@'])).ok_or_else(|| {
        Error::refused(
            "write Temporal's address as HOST:PORT, such as localhost:7233; `tls = true` turns on TLS",
        )
    })?;
    Ok(ConnectionOptions::new(target)
        .identity(format!("taskflow-{}", std::process::id()))
        .maybe_api_key(api_key)
        .maybe_tls_options(tls)
        .connect_timeout(CONNECT_PATIENCE)
        .grpc_compression(GrpcCompression::None)
        .build())
}

fn tls_options(engine: &Engine) -> Result<Option<TlsOptions>, Error> {
    let config = &engine.config.temporal;
    let read = |file: &PathBuf| {
        let path = engine.home.path().join(file);
        std::fs::read(&path).map_err(taskflow_runtime::Error::io("read", &path))
    };
    let identity = match (&config.certificate, &config.key) {
        (Some(certificate), Some(key)) => Some(
            ClientTlsOptions::builder()
                .client_cert(read(certificate)?)
                .client_private_key(read(key)?)
                .build(),
        ),
        (None, None) => None,
        _ => return Err(Error::refused("under `[temporal]`, give both `certificate` and `key`, or neither")),
    };
    let is_wanted = config.tls || config.api_key.is_some() || config.ca.is_some() || identity.is_some();
    let options = TlsOptions::builder()
        .maybe_server_root_ca_cert(config.ca.as_ref().map(read).transpose()?)
        .maybe_domain(config.server_name.clone())
        .maybe_client_tls_options(identity);
    Ok(is_wanted.then(|| options.build()))
}
