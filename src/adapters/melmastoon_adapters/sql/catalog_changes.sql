-- name: own_capability
SELECT definition FROM capabilities WHERE tenant_id = :tenant AND key = :key;

-- name: add_capability
INSERT INTO capabilities (tenant_id, key, definition) VALUES (:tenant, :key, :definition)
ON CONFLICT (tenant_id, key) DO NOTHING RETURNING key;

-- name: redefine
UPDATE capabilities SET definition = :definition WHERE tenant_id = :tenant AND key = :key;

-- name: remove
DELETE FROM capabilities WHERE tenant_id = :tenant AND key = :key;

-- name: activate
UPDATE prompt_versions SET stage = 'active', trail = :trail WHERE id = :id AND stage = 'candidate' RETURNING id;

-- name: end_own_test
UPDATE ab_tests SET ended_at = :now WHERE tenant_id = :tenant AND prompt_id = :prompt AND ended_at IS NULL;

-- name: start_test
INSERT INTO ab_tests (id, tenant_id, prompt_id, control_id, arms, approved_by, started_at)
VALUES (:id, :tenant, :prompt, :control, :arms, :approved_by, :now);
