-- Each DELETE runs until it finds nothing more. The large tables go in batches, so that other writers hardly wait.

-- name: threads_of_customer
SELECT id FROM walrider_threads WHERE tenant_id = :tenant AND (
    project_id IN (:*projects)
    OR project_id IN (SELECT id FROM chat_projects WHERE tenant_id = :tenant AND customer_id = :customer)
) ORDER BY id;

-- name: threads_of_tenant
SELECT id FROM walrider_threads WHERE tenant_id = :tenant;

-- name: messages
DELETE FROM walrider_messages WHERE message_id IN (
    SELECT message_id FROM walrider_messages WHERE thread_id IN (:*ids) LIMIT :limit
) RETURNING 1;

-- name: states
DELETE FROM walrider_thread_states WHERE thread_id IN (:*ids) RETURNING 1;

-- name: agent_requests
-- The agent's request is named after the thread, a colon and the message's number.
SELECT id FROM requests WHERE tenant_id = :tenant AND rtrim(id, '0123456789') IN (:*prefixes);

-- name: requests
DELETE FROM requests WHERE tenant_id = :tenant AND id IN (:*ids) RETURNING 1;

-- name: review_contents
DELETE FROM review_contents WHERE id IN (
    SELECT id FROM reviews WHERE tenant_id = :tenant AND kind <> 'promotion' AND subject_id IN (:*ids)
) RETURNING 1;

-- name: reviews
DELETE FROM reviews WHERE tenant_id = :tenant AND kind <> 'promotion' AND subject_id IN (:*ids) RETURNING 1;

-- name: idempotency_keys
DELETE FROM idempotency_keys WHERE tenant_id = :tenant AND request_id IN (:*ids) RETURNING 1;

-- name: handovers
DELETE FROM handovers WHERE tenant_id = :tenant AND request_id IN (:*ids) RETURNING 1;

-- name: unanswered_forwards
DELETE FROM unanswered_forwards WHERE tenant_id = :tenant AND request_id IN (:*ids) RETURNING 1;

-- name: chunks
-- Only those without a document, so that one added meanwhile is whole.
DELETE FROM chunks WHERE (tenant_id, namespace, document_id, position) IN (
    SELECT tenant_id, namespace, document_id, position FROM chunks c WHERE tenant_id = :tenant AND NOT EXISTS (
        SELECT 1 FROM documents d WHERE d.tenant_id = c.tenant_id AND d.namespace = c.namespace AND d.id = c.document_id
    ) LIMIT :limit
) RETURNING 1;

-- name: tenant_data
DELETE FROM tenant_data WHERE tenant_id = :tenant AND NOT (name IN (:*kept)) RETURNING 1;

-- name: events
-- An inference event is a provenance record, which stays; and billing may still need it.
DELETE FROM outbox WHERE id IN (
    SELECT id FROM outbox WHERE replace(payload, :owner, '') <> payload
    AND payload NOT LIKE '%"melmastoon.ai_orchestrator.inference.%' AND payload NOT LIKE '%.erased.v1"%' LIMIT :limit
) RETURNING 1;

-- name: note_removal
-- The row stays, since indexes and edge nodes learn of a removal from a version that rises.
UPDATE namespaces SET version = version + 1, last_removal = version + 1 WHERE tenant_id = :tenant;
