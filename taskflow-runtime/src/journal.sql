-- What a flow started with. The step machine's state is this and the journal, replayed.
CREATE TABLE workflow_runs (
    flow_id TEXT PRIMARY KEY REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    retry_of TEXT,
    facts_json TEXT NOT NULL,
    start_json TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX workflow_runs_by_retry ON workflow_runs (retry_of) WHERE retry_of IS NOT NULL;

CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
    flow_id TEXT NOT NULL REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    event_json TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_flow ON journal (flow_id);

-- Answers from outside, until the flow's driver moves them to the journal.
CREATE TABLE inbox (
    seq INTEGER PRIMARY KEY,
    flow_id TEXT NOT NULL REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    topic TEXT NOT NULL,
    at INTEGER NOT NULL,
    answer_json TEXT NOT NULL
) STRICT;
CREATE INDEX inbox_by_topic ON inbox (flow_id, topic);

-- One row for each unfinished flow: the process that drives it, or when it next needs one.
CREATE TABLE claims (
    flow_id TEXT PRIMARY KEY REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    driver TEXT,
    detached INTEGER NOT NULL,
    due_at INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_due ON claims (due_at) WHERE driver IS NULL;

-- Approval records outlive their flows.
CREATE TABLE gates (
    seq INTEGER PRIMARY KEY,
    approval_id TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,
    flow_id TEXT NOT NULL,
    key TEXT NOT NULL,
    workflow TEXT NOT NULL,
    step TEXT NOT NULL,
    opened_at INTEGER NOT NULL,
    expires_at INTEGER,
    closed_at INTEGER,
    ruling_json TEXT,
    request_json TEXT NOT NULL,
    UNIQUE (flow_id, key)
) STRICT;
CREATE INDEX gates_by_closing ON gates (closed_at);
CREATE INDEX gates_open ON gates (closed_at, seq, expires_at) WHERE closed_at IS NULL;
