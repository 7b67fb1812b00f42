-- name: queued
SELECT r.tenant_id, r.id, r.subject, r.created_at, p.record
FROM requests r JOIN provenances p ON p.tenant_id = r.tenant_id AND p.id = r.provenance_id
WHERE r.status = 'queued' ORDER BY r.created_at LIMIT 20000;

-- name: inputs
SELECT inputs FROM requests WHERE tenant_id = :tenant AND id = :id AND status = 'queued';
