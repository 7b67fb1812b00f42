-- name: get
SELECT value FROM tenant_data WHERE tenant_id = :tenant AND name = :name;

-- name: put
INSERT INTO tenant_data (tenant_id, name, value) VALUES (:tenant, :name, :value)
ON CONFLICT (tenant_id, name) DO UPDATE SET value = excluded.value;

-- name: remove
DELETE FROM tenant_data WHERE tenant_id = :tenant AND name = :name;
