-- `seq` is the creation time in its high bits and a counter in its low 20. Rows, and the entries under
-- any index key, are therefore in order of age, and lists need no index on time.
CREATE TABLE flow_runs (
    seq INTEGER PRIMARY KEY,
    flow_id TEXT NOT NULL UNIQUE,
    sync_mode TEXT NOT NULL,
    owner_key TEXT NOT NULL,
    requester_origin_json TEXT,
    controller_id TEXT,
    revision INTEGER NOT NULL,
    status TEXT NOT NULL,
    notify_policy TEXT NOT NULL,
    goal TEXT NOT NULL,
    current_step TEXT,
    blocked_task_id TEXT,
    blocked_summary TEXT,
    cancel_requested_at INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    ended_at INTEGER,
    wait_json TEXT,
    state_json TEXT
) STRICT;
CREATE INDEX flow_runs_by_status ON flow_runs (status);
CREATE INDEX flow_runs_by_owner ON flow_runs (owner_key);

CREATE TABLE task_runs (
    seq INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL UNIQUE,
    runtime TEXT NOT NULL,
    task_kind TEXT,
    source_id TEXT,
    requester_session_key TEXT,
    requester_origin_json TEXT,
    owner_key TEXT NOT NULL,
    scope_kind TEXT NOT NULL,
    child_session_key TEXT,
    parent_flow_id TEXT REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    agent_id TEXT,
    run_id TEXT,
    execution_owner TEXT,
    label TEXT,
    task TEXT NOT NULL,
    status TEXT NOT NULL,
    delivery_status TEXT NOT NULL,
    notify_policy TEXT NOT NULL,
    cancel_requested_at INTEGER,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    ended_at INTEGER,
    last_event_at INTEGER NOT NULL,
    error TEXT,
    progress_summary TEXT,
    terminal_summary TEXT,
    terminal_outcome TEXT,
    detail_json TEXT,
    -- Last, so that reading the other columns never touches its overflow pages.
    log TEXT
) STRICT;
CREATE INDEX task_runs_by_flow ON task_runs (parent_flow_id, run_id);
CREATE INDEX task_runs_active ON task_runs (parent_flow_id) WHERE ended_at IS NULL;
-- A workflow step that succeeds enters neither of these.
CREATE INDEX task_runs_unsuccessful ON task_runs (status) WHERE ended_at IS NOT NULL AND status != 'succeeded';
CREATE INDEX task_runs_by_runtime ON task_runs (runtime) WHERE runtime != 'cli';
