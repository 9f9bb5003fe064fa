-- The Temporal workflows that the other tables are copied from.
CREATE TABLE IF NOT EXISTS temporal_sources (
    id TEXT PRIMARY KEY,
    is_flow INTEGER NOT NULL,
    -- Whether it may still change.
    is_open INTEGER NOT NULL DEFAULT 1,
    -- Null until Temporal has listed it.
    started_at INTEGER,
    -- How far it had got when it was last read.
    mark TEXT NOT NULL DEFAULT '',
    -- How many of a flow's entries are copied.
    copied INTEGER NOT NULL DEFAULT 0,
    -- Where a flow last halted, or a ledger's rows.
    state_json TEXT
) STRICT;
CREATE INDEX IF NOT EXISTS temporal_sources_open ON temporal_sources (is_open) WHERE is_open;
CREATE INDEX IF NOT EXISTS temporal_sources_by_start ON temporal_sources (started_at);

-- A stored output is fetched only when someone is to see it.
CREATE TABLE IF NOT EXISTS temporal_parcels (
    name TEXT NOT NULL,
    flow_id TEXT NOT NULL REFERENCES flow_runs (flow_id) ON DELETE CASCADE,
    parcel_json TEXT NOT NULL,
    PRIMARY KEY (name, flow_id)
) STRICT;
CREATE INDEX IF NOT EXISTS temporal_parcels_by_flow ON temporal_parcels (flow_id);
