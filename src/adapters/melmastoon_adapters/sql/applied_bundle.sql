-- name: versions
SELECT name, version FROM bundle_items WHERE tenant_id = :tenant;

-- name: put_items
INSERT INTO bundle_items (tenant_id, name, version, body) VALUES (...)
ON CONFLICT (tenant_id, name) DO UPDATE SET version = excluded.version, body = excluded.body;

-- name: remove_items
DELETE FROM bundle_items WHERE tenant_id = :tenant AND name IN (:*names);

-- name: put_prompts
INSERT INTO bundle_prompts (id, version) VALUES (...) ON CONFLICT (id) DO UPDATE SET version = excluded.version;

-- name: raise_approvals
-- Never lowered: what the desk approved offline still counts at the desk.
INSERT INTO approval_counts (tenant_id, approval_key, approvals) VALUES (...)
ON CONFLICT (tenant_id, approval_key) DO UPDATE SET approvals = excluded.approvals
WHERE approval_counts.approvals < excluded.approvals;

-- name: capabilities
SELECT body FROM bundle_items WHERE tenant_id = :tenant AND body IS NOT NULL;

-- name: prompt
SELECT version FROM bundle_prompts WHERE id = :id;
