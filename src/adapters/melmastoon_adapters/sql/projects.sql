-- name: tenant_of
SELECT tenant_id FROM chat_projects WHERE id = :project AND customer_id = :customer;

-- name: register
INSERT INTO chat_projects (id, tenant_id, customer_id) VALUES (:project, :tenant, :customer)
ON CONFLICT (id) DO UPDATE SET customer_id = excluded.customer_id WHERE chat_projects.tenant_id = excluded.tenant_id
RETURNING id;
