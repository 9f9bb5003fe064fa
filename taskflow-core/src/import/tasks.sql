-- Brings a copy of OpenClaw's `task_runs`, of any age, into line with our columns and rules.
CREATE TABLE IF NOT EXISTS task_delivery_state (task_id TEXT PRIMARY KEY, requester_origin_json TEXT);

UPDATE imported SET
    owner_key = coalesce(nullif(trim(owner_key), ''), requester_session_key, ''),
    requester_origin_json =
        (SELECT requester_origin_json FROM task_delivery_state WHERE task_id = imported.task_id),
    parent_flow_id = nullif(parent_flow_id, ''),
    delivery_status = replace(delivery_status, 'not-requested', 'not_applicable'),
    last_event_at = coalesce(last_event_at, ended_at, started_at, created_at);

UPDATE imported SET
    scope_kind = coalesce(scope_kind, iif(owner_key = '', 'system', 'session')),
    ended_at = iif(status IN ('queued', 'running'), NULL, coalesce(ended_at, last_event_at));
