-- Letters outlive their flows, so `work_id` is no foreign key.
CREATE TABLE letters (
    seq INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    work_id TEXT,
    sender TEXT NOT NULL,
    -- Set only for a briefing that is meant for its readers.
    briefing_title TEXT,
    created_at INTEGER NOT NULL,
    letter_json TEXT NOT NULL
) STRICT;
CREATE INDEX letters_by_work ON letters (work_id);
CREATE INDEX letters_briefings ON letters (seq) WHERE briefing_title IS NOT NULL;
CREATE INDEX letters_briefings_by_sender ON letters (sender) WHERE briefing_title IS NOT NULL;

CREATE TABLE deliveries (
    letter INTEGER NOT NULL REFERENCES letters (seq) ON DELETE CASCADE,
    -- Without secrets. The letter has it as it was written.
    destination TEXT NOT NULL,
    -- Whether any process may send it, and not only the one that posted it.
    queued INTEGER NOT NULL,
    -- Null once it is settled.
    due_at INTEGER,
    progress_json TEXT NOT NULL,
    PRIMARY KEY (letter, destination)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_open ON deliveries (queued) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_in_trouble ON deliveries (letter)
    WHERE progress_json ->> 'status' IN ('unknown', 'expired', 'failed');

-- When each chat may be sent its next message, by any process.
CREATE TABLE destination_pace (destination TEXT PRIMARY KEY, free_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE alerts (subject TEXT PRIMARY KEY, standing_json TEXT NOT NULL) STRICT, WITHOUT ROWID;
