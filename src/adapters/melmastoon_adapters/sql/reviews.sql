-- name: open
INSERT INTO reviews (id, tenant_id, status, approval_key, deadline, review) VALUES (...);

-- name: get
SELECT review FROM reviews WHERE tenant_id = :tenant AND id = :id;

-- name: approvals
SELECT COUNT(*) FROM reviews WHERE tenant_id = :tenant AND approval_key = :key AND status = 'approved';
