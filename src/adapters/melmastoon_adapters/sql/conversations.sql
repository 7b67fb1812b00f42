-- name: thread_of_project
SELECT id, project_id, tenant_id FROM walrider_threads WHERE project_id = :project;

-- name: thread
SELECT id, project_id, tenant_id FROM walrider_threads WHERE id = :id;

-- name: add_threads
INSERT INTO walrider_threads (id, project_id, tenant_id, created_at) VALUES (...) ON CONFLICT (project_id) DO NOTHING;

-- name: take_ids
UPDATE message_ids
SET last_id = last_id + :count, relayed_id = CASE WHEN relayed_id < :relayed THEN :relayed ELSE relayed_id END
RETURNING last_id, (SELECT COUNT(*) FROM walrider_messages WHERE once_key IN (:*keys) AND once_key IS NOT NULL);

-- name: stored_once
SELECT once_key, message_id, content FROM walrider_messages WHERE once_key IN (:*keys) AND once_key IS NOT NULL;

-- name: add_messages
INSERT INTO walrider_messages (
    message_id, thread_id, role, content, metadata, created_at, reply_to, provenance_id, once_key, traceparent
) VALUES (...);

-- name: move_states
INSERT INTO walrider_thread_states (thread_id, message_id, status, data, updated_at) VALUES (...)
ON CONFLICT (thread_id) DO UPDATE SET
    message_id = excluded.message_id, status = excluded.status, data = excluded.data, updated_at = excluded.updated_at
WHERE walrider_thread_states.message_id <= excluded.message_id;

-- name: page
-- The inner query skips along the index, without reading the messages that it passes. Here and below the thread is
-- a range, not an equality: otherwise PostgreSQL walks the primary key, through every other thread's newer messages.
SELECT * FROM walrider_messages WHERE thread_id >= :thread AND role <> 'FAILURE' AND (thread_id, message_id) <= (:thread, (
    SELECT message_id FROM walrider_messages WHERE thread_id BETWEEN :thread AND :thread AND role <> 'FAILURE'
    ORDER BY thread_id DESC, message_id DESC LIMIT 1 OFFSET :skip
)) ORDER BY thread_id DESC, message_id DESC LIMIT :limit;

-- name: count_after
SELECT COUNT(*), MAX(message_id) FROM walrider_messages
WHERE (thread_id, message_id) > (:thread, :after) AND thread_id <= :thread AND role <> 'FAILURE';

-- name: reply
SELECT 1 FROM walrider_messages WHERE thread_id = :thread AND message_id > :message AND reply_to = :message LIMIT 1;

-- name: turns_before
SELECT * FROM walrider_messages
WHERE thread_id BETWEEN :thread AND :thread AND role <> 'FAILURE' AND COALESCE(reply_to, message_id) < :message
ORDER BY thread_id DESC, message_id DESC LIMIT :limit;

-- name: state
SELECT status, data, updated_at FROM walrider_thread_states WHERE thread_id = :thread;
