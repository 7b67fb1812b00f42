-- name: thread_of_project
SELECT id, project_id, tenant_id FROM walrider_threads WHERE project_id = :project;

-- name: thread
SELECT id, project_id, tenant_id FROM walrider_threads WHERE id = :id;

-- name: add_threads
INSERT INTO walrider_threads (id, project_id, tenant_id, created_at) VALUES (...) ON CONFLICT (project_id) DO NOTHING;

-- name: take_ids
UPDATE message_ids SET last_id = last_id + :count RETURNING last_id;

-- name: stored_once
SELECT once_key, message_id, content FROM walrider_messages WHERE once_key IN (:*keys) AND once_key IS NOT NULL;

-- name: add_messages
INSERT INTO walrider_messages (
    message_id, thread_id, role, content, metadata, created_at, reply_to, provenance_id, once_key
) VALUES (...);

-- name: move_states
INSERT INTO walrider_thread_states (thread_id, message_id, status, data, updated_at) VALUES (...)
ON CONFLICT (thread_id) DO UPDATE SET
    message_id = excluded.message_id, status = excluded.status, data = excluded.data, updated_at = excluded.updated_at
WHERE walrider_thread_states.message_id <= excluded.message_id;

-- name: fail_state
INSERT INTO walrider_thread_states (thread_id, message_id, status, data, updated_at)
VALUES (:thread, :message, 'failed', :data, :now)
ON CONFLICT (thread_id) DO UPDATE SET
    message_id = excluded.message_id, status = excluded.status, data = excluded.data, updated_at = excluded.updated_at
WHERE walrider_thread_states.message_id < excluded.message_id;

-- name: page
SELECT * FROM walrider_messages WHERE thread_id = :thread ORDER BY message_id DESC LIMIT :limit OFFSET :skip;

-- name: total
SELECT COUNT(*) FROM walrider_messages WHERE thread_id = :thread;

-- name: turns_before
SELECT * FROM walrider_messages WHERE thread_id = :thread AND COALESCE(reply_to, message_id) < :message
ORDER BY message_id DESC LIMIT :limit;

-- name: answers_after
SELECT * FROM walrider_messages WHERE thread_id = :thread AND message_id > :cursor AND role = 'ASSISTANT'
ORDER BY message_id LIMIT :limit;

-- name: state
SELECT status, data, updated_at FROM walrider_thread_states WHERE thread_id = :thread;
