-- name: threads
SELECT id, project_id, tenant_id FROM walrider_threads WHERE id IN (:*ids) OR project_id IN (:*projects);

-- name: add_threads
INSERT INTO walrider_threads (id, project_id, tenant_id, created_at) VALUES (...);

-- name: messages
SELECT message_id, thread_id, role, content, metadata FROM walrider_messages WHERE message_id IN (:*ids);

-- name: add_messages
INSERT INTO walrider_messages (
    message_id, thread_id, role, content, metadata, created_at, reply_to, provenance_id, imported
) VALUES (...);

-- name: start_ids_above
UPDATE message_ids SET last_id = :floor WHERE last_id < :floor;

-- name: states
SELECT thread_id, message_id, status, data FROM walrider_thread_states WHERE thread_id IN (:*ids);

-- name: project_tenants
SELECT id, tenant_id FROM chat_projects WHERE id IN (:*projects);
