-- name: add
INSERT INTO requests (tenant_id, id, subject, status, provenance_id, inputs, output, citations, created_at)
VALUES (...);

-- name: remove
DELETE FROM requests WHERE tenant_id = :tenant AND id = :id AND status = 'queued';

-- name: settle
UPDATE requests SET status = :status, provenance_id = :provenance, output = :output
WHERE tenant_id = :tenant AND id = :id;

-- name: result
SELECT r.status, r.output, r.citations, p.record
FROM requests r JOIN provenances p ON p.tenant_id = r.tenant_id AND p.id = r.provenance_id
WHERE r.tenant_id = :tenant AND r.id = :id;

-- name: release_holds
DELETE FROM budget_holds WHERE id IN (:*ids);

-- name: free_key
DELETE FROM idempotency_keys WHERE tenant_id = :tenant AND subject = :subject AND key = :key AND request_id = :request;
