//! The keys of a workflow file. Their doc comments are what an editor shows.

use serde_json::{Map, Value};

use super::field::keys;
use super::schema::{ApprovalForms, ConditionForms};
use super::shapes::{
    Backoff, Count, Delay, Dollars, Finish, ListOf, Mapping, Name, NamesTo, OverLimit, Scalar, Timeout,
};
use crate::workflow::{ArgType, OnError};

keys!(WorkflowKeys needs "steps" {
    /// The name under which runs are listed.
    name: Scalar,
    /// What the workflow is for.
    description: Scalar,
    /// Values that a run can be given. Text uses them as `${name}`.
    args: NamesTo<ArgKeys>,
    /// Environment variables for every step.
    env: NamesTo<Value>,
    /// The directory in which steps run, relative to where the run starts.
    cwd: Scalar,
    /// A cap on what model calls may cost in one run.
    cost_limit: Mapping<CostLimitKeys>,
    /// What to do, in order.
    steps: ListOf<StepKeys>,
});

keys!(ArgKeys {
    /// The value when none is passed.
    default: Value,
    /// What the arg is for.
    description: Scalar,
    /// Refuse to start without a value.
    required: bool,
    /// Refuse a value of another type. `--arg NAME=VALUE` is converted to it.
    kind as "type": ArgType,
});

keys!(CostLimitKeys needs "max_usd" {
    /// The cap, in US dollars.
    max_usd: Dollars,
    /// What to do past the cap. The default is `warn`.
    action: OverLimit,
});

keys!(StepKeys needs "id" {
    /// The name by which later steps refer to this one, as in `$ID.json`.
    id: Name,
    /// A command for `/bin/sh`. `${arg}` and `$ID.field` are replaced in it.
    run: String,
    /// The same as `run`.
    command: String,
    /// Stages joined by `|`, such as `where 'score>3' | pick title`.
    pipeline: String,
    /// Another workflow file to run, relative to this one.
    workflow: String,
    /// Args for `workflow`.
    workflow_args: NamesTo<Value>,
    /// Branches that run at the same time.
    parallel: Mapping<ParallelKeys>,
    /// An earlier step's array, such as `$list.json`. `steps` run once for each item.
    for_each: String,
    /// The body of `for_each`.
    steps: ListOf<StepKeys>,
    /// The name of the current item in a loop. The default is `item`, as in `$item.json`.
    item_var: String,
    /// The name of the current position in a loop, from 0. The default is `index`.
    index_var: String,
    /// How many items of a loop run at once. The default is 1.
    concurrency: Count,
    /// How many items of a loop run between pauses. The default is 1.
    batch_size: Count,
    /// The pause between a loop's batches, in milliseconds.
    pause_ms: Delay,
    /// Pause the flow for a while, until a time, or until an event.
    wait: Mapping<WaitKeys>,
    /// Pause the flow until someone gives an answer, which later steps read as `$ID.response`.
    input: Mapping<InputKeys>,
    /// Pause for approval after this step's action, if it has one: `required`, a prompt or a mapping.
    approval: ApprovalForms,
    /// The step's input. A lone reference such as `$fetch.json` keeps its type.
    stdin: Value,
    /// Environment variables for this step.
    env: NamesTo<Value>,
    /// The directory in which this step runs.
    cwd: Scalar,
    /// Run the step only if this holds, such as `$review.approved && $count.json > 0`.
    when: ConditionForms,
    /// The same as `when`.
    condition: ConditionForms,
    /// The longest that one attempt may take, in milliseconds.
    timeout_ms: Timeout,
    /// Try again after a failure.
    retry: Mapping<RetryKeys>,
    /// What a failure of this step does to the flow. The default is `stop`.
    on_error: OnError,
    /// The step is safe to run again when a crash leaves its outcome unknown.
    idempotent: bool,
});

keys!(ParallelKeys needs "branches" {
    /// The steps to run. Later steps can refer to each by its id.
    branches: ListOf<StepKeys>,
    /// When the group is done. The default is `all`.
    wait: Finish,
    /// The longest that the group may take, in milliseconds.
    timeout_ms: Timeout,
});

keys!(RetryKeys {
    /// The number of attempts, counting the first.
    max: Count,
    /// How the delay grows. The default is `fixed`.
    backoff: Backoff,
    /// The delay before the second attempt, in milliseconds. The default is 1000.
    delay_ms: Delay,
    /// The longest delay, in milliseconds. The default is 30000.
    max_delay_ms: Delay,
    /// Vary each delay by up to a tenth.
    jitter: bool,
});

keys!(WaitKeys {
    /// How long to wait, such as `20m`.
    period as "for": Scalar,
    /// The time to wait for, with its offset, such as `2030-01-31T07:00:00Z`.
    until: Scalar,
    /// The name of a signal to wait for.
    event: Scalar,
    /// How long to wait for `event` before the step fails.
    timeout: Scalar,
});

keys!(ApprovalKeys {
    /// The question. It is shown as written.
    prompt: String,
    /// What is being approved. The default is the step's `.json`.
    items: Vec<Value>,
    /// Text to show with the question. The default is the start of the step's `.stdout`.
    preview: String,
    /// Who asked for the approval.
    initiated_by: String,
    /// The only one who may approve.
    required_approver: String,
    /// Whoever asked may not approve.
    require_different_approver: bool,
    /// How long the gate stays open, such as `2h`.
    expires: Scalar,
});

keys!(InputKeys needs "prompt", "responseSchema" {
    /// The question. It is shown as written.
    prompt: String,
    /// The JSON Schema (draft 7) that the answer must fit.
    response_schema as "responseSchema": Map<String, Value>,
    /// A suggested answer.
    defaults: Value,
    /// How long the gate stays open, such as `2h`.
    expires: Scalar,
});
