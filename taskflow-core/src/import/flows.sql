-- Brings a copy of OpenClaw's `flow_runs`, of any age, into line with our columns and rules.
UPDATE imported SET
    owner_key = coalesce(nullif(trim(owner_key), ''), owner_session_key, ''),
    sync_mode = coalesce(sync_mode, iif(shape = 'single_task', 'task_mirrored', 'managed')),
    revision = coalesce(revision, 0),
    notify_policy = coalesce(notify_policy, 'done_only'),
    updated_at = coalesce(updated_at, created_at);

UPDATE imported SET controller_id = 'core/legacy-restored'
WHERE sync_mode = 'managed' AND coalesce(trim(controller_id), '') = '';

-- There, a blocked flow can be final. Here it cannot, and only a mirrored one has a way to go on.
UPDATE imported SET status = 'failed' WHERE status = 'blocked' AND ended_at IS NOT NULL AND sync_mode = 'managed';

UPDATE imported SET ended_at =
    iif(status IN ('queued', 'running', 'waiting', 'blocked'), NULL, coalesce(ended_at, updated_at));
