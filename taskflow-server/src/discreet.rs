//! Records without what only this machine's own account should read.
//!
//! A command's environment, and the address that an outcome goes to, can each be a credential.

use serde_json::Value;
use taskflow_core::Masker;
use taskflow_core::flows::Flow;
use taskflow_core::tasks::Task;
use taskflow_runtime::jobs::JobView;

pub fn flow(flow: Flow) -> Flow {
    Flow { requester_origin: None, ..flow }
}

pub fn task(mut task: Task) -> Task {
    if let Some(Value::Object(detail)) = &mut task.detail {
        detail.shift_remove("assignment");
    }
    Task { requester_origin: None, ..task }
}

pub fn job(view: &JobView) -> Value {
    let mut job = view.to_json();
    if let Some(Value::Object(variables)) = job.pointer_mut("/payload/env") {
        variables.values_mut().for_each(|value| *value = Masker::MASK.into());
    }
    job
}
