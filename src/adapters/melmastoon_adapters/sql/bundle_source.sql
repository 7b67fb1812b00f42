-- name: documents
-- A node has the manual of its own version.
SELECT namespace, id, digest, customers, source FROM documents
WHERE tenant_id IN ('', :tenant) AND edge AND (tenant_id <> '' OR source <> :manual);

-- name: tenant_data
SELECT name, value FROM tenant_data WHERE tenant_id = :tenant AND (name = :policy OR name LIKE :models);

-- name: approvals
SELECT approval_key, approvals FROM approval_counts WHERE tenant_id = :tenant;
