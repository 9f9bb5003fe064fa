//! Checking that this version can continue the workflows that another began.

use taskflow_runtime::Engine;
use temporalio_client::{WorkflowExecutionInfo, WorkflowFetchHistoryOptions, WorkflowHistory};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::Error;
use crate::flow::Flow;
use crate::hub::Hub;
use crate::ledger::{Ledger, Slot};

/// The history of one run of a workflow, as JSON.
pub async fn export(engine: &Engine, workflow_id: &str, run_id: &str) -> Result<Vec<u8>, Error> {
    let Hub { client, config, .. } = Hub::connect(engine).await?;
    let run =
        WorkflowExecutionInfo::builder().namespace(&config.namespace).workflow_id(workflow_id).run_id(run_id);
    let history = run.build().bind_untyped(client).fetch_history(WorkflowFetchHistoryOptions::default());
    history.to_json().await.map_err(Error::temporal)
}

/// Fails if this version would not have given the commands in what [`export`] gave.
pub async fn replay(json: &[u8]) -> Result<(), Error> {
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<Flow>()
        .and_then(|options| options.register_workflow::<Ledger>()?.register_workflow::<Slot>())
        .map_err(Error::temporal)?;
    let history = WorkflowHistory::from_json(json).map_err(Error::temporal)?;
    let replayer = WorkflowReplayer::new(options.build()).map_err(Error::temporal)?;
    replayer.replay_workflow(history).await.map(drop).map_err(Error::temporal)
}
