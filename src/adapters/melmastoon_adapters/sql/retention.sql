-- name: tenants
SELECT DISTINCT tenant_id FROM provenance_heads;

-- name: erase_requests
DELETE FROM requests WHERE tenant_id = :tenant AND id IN (
    SELECT id FROM requests
    WHERE tenant_id = :tenant AND created_at < :before AND status NOT IN ('pending_review', 'queued') LIMIT :limit
) RETURNING 1;

-- name: erase_keys
DELETE FROM idempotency_keys WHERE (tenant_id, subject, key) IN (
    SELECT tenant_id, subject, key FROM idempotency_keys WHERE created_at < :before LIMIT :limit
) AND created_at < :before RETURNING 1;

-- name: erase_holds
DELETE FROM budget_holds WHERE id IN (SELECT id FROM budget_holds WHERE expires_at < :before LIMIT :limit) RETURNING 1;
