CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    runs INTEGER NOT NULL DEFAULT 0,
    -- How many notes it has ever had, so that no id is used twice.
    notes_added INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE session_summaries (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    run_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    summary TEXT NOT NULL
) STRICT;
CREATE INDEX session_summaries_by_session ON session_summaries (session);

CREATE TABLE session_notes (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id INTEGER NOT NULL,
    at INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE session_stories (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key TEXT NOT NULL,
    destination TEXT NOT NULL,
    run_id TEXT NOT NULL,
    -- Only the first of a story's keys has it.
    title TEXT,
    at INTEGER NOT NULL,
    -- 0 while the run that is sending it has not succeeded.
    confirmed INTEGER NOT NULL,
    PRIMARY KEY (session, key, destination, run_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX session_stories_by_time ON session_stories (session, at);
CREATE INDEX session_stories_reserved ON session_stories (run_id) WHERE NOT confirmed;
