-- name: claim
-- An earlier claim gives way when it is a day old, or when its process died before the request had a result.
INSERT INTO idempotency_keys (tenant_id, subject, key, body_digest, request_id, running_until, created_at) VALUES (...)
ON CONFLICT (tenant_id, subject, key) DO UPDATE SET
    body_digest = excluded.body_digest,
    request_id = excluded.request_id,
    running_until = excluded.running_until,
    created_at = excluded.created_at
WHERE idempotency_keys.created_at <= excluded.created_at - 86400000
    OR (idempotency_keys.running_until <= excluded.created_at AND NOT EXISTS (
        SELECT 1 FROM requests r WHERE r.tenant_id = idempotency_keys.tenant_id AND r.id = idempotency_keys.request_id
    ));

-- name: standing
SELECT key, body_digest, request_id FROM idempotency_keys
WHERE tenant_id = :tenant AND subject = :subject AND key IN (:*keys);
