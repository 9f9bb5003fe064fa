CREATE TABLE cron_jobs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    declaration_key TEXT UNIQUE,
    enabled INTEGER NOT NULL,
    spec TEXT NOT NULL,
    problem TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    -- The job has no slots up to here, or none that are still on record.
    since INTEGER NOT NULL,
    -- Every slot up to here has been dealt with.
    handled_through INTEGER NOT NULL,
    next_slot INTEGER,
    -- `next_slot` plus the job's stagger.
    wake_at INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX cron_jobs_by_name ON cron_jobs (name COLLATE NOCASE);
CREATE INDEX cron_jobs_by_wake ON cron_jobs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX cron_jobs_by_progress ON cron_jobs (handled_through) WHERE handled_through > since;

-- The last good version of a job's workflow, kept apart so that listing jobs does not read it.
CREATE TABLE cron_definitions (
    job_id TEXT PRIMARY KEY REFERENCES cron_jobs ON DELETE CASCADE,
    definition TEXT NOT NULL
) STRICT;

CREATE TABLE cron_broken_files (
    path TEXT PRIMARY KEY,
    problem TEXT NOT NULL
) STRICT;

-- History outlives its job, so there is no foreign key.
CREATE TABLE cron_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT NOT NULL,
    job_name TEXT NOT NULL,
    origin TEXT NOT NULL,
    slot INTEGER NOT NULL,
    last_slot INTEGER NOT NULL,
    slots INTEGER NOT NULL,
    state TEXT NOT NULL,
    -- 1 if it starts only when no other run of the job is running.
    alone INTEGER NOT NULL,
    reason TEXT,
    summary TEXT,
    work_id TEXT,
    started_at INTEGER,
    ended_at INTEGER
) STRICT;
CREATE UNIQUE INDEX cron_runs_one_per_slot ON cron_runs (job_id, slot) WHERE origin = 'schedule';
CREATE INDEX cron_runs_by_job ON cron_runs (job_id);
CREATE INDEX cron_runs_by_work ON cron_runs (work_id) WHERE work_id IS NOT NULL;
CREATE INDEX cron_runs_open ON cron_runs (job_id, state) WHERE ended_at IS NULL;
CREATE INDEX cron_runs_queued ON cron_runs (id) WHERE state = 'queued';
CREATE INDEX cron_runs_running ON cron_runs (job_id) WHERE state = 'running';
