-- name: capabilities
-- The platform's come first, so that a tenant's own replace them.
SELECT definition FROM capabilities WHERE tenant_id IN ('', :tenant) ORDER BY length(tenant_id);

-- name: capability
SELECT definition FROM capabilities WHERE tenant_id IN ('', :tenant) AND key = :key
ORDER BY length(tenant_id) DESC LIMIT 1;

-- name: active_version
-- With the arms of the test that it is the control of, if one runs: the tenant's own, or else the platform's.
SELECT v.*, t.arms FROM prompt_versions v
LEFT JOIN ab_tests t ON t.control_id = v.id AND t.ended_at IS NULL AND t.tenant_id IN ('', :tenant)
WHERE v.tenant_id IN ('', :tenant) AND v.prompt_id = :prompt AND v.stage = 'active'
ORDER BY length(v.tenant_id) DESC, length(t.tenant_id) DESC LIMIT 1;

-- name: platform_rows
SELECT c.key, c.definition, c.shipped FROM capabilities c WHERE c.tenant_id = '';

-- name: platform_prompts
SELECT id, prompt_id, author, content FROM prompt_versions WHERE tenant_id = '' AND stage = 'active';

-- name: tenants_prompts
-- Not of a tenant that has a capability of its own under that name.
SELECT v.id, v.tenant_id, v.content FROM prompt_versions v
WHERE v.tenant_id <> '' AND v.prompt_id = :prompt AND v.stage = 'active'
AND NOT EXISTS (SELECT 1 FROM capabilities c WHERE c.tenant_id = v.tenant_id AND c.key = v.prompt_id);

-- name: ship_capability
INSERT INTO capabilities (tenant_id, key, definition, shipped) VALUES ('', :key, :definition, :definition)
ON CONFLICT (tenant_id, key) DO UPDATE SET definition = excluded.definition, shipped = excluded.shipped;

-- name: retire_active
UPDATE prompt_versions SET stage = 'retired' WHERE tenant_id = :tenant AND prompt_id = :prompt AND stage = 'active';

-- name: add_version
INSERT INTO prompt_versions (id, tenant_id, prompt_id, number, content, stage, author, created_at)
SELECT :id, :tenant, :prompt, COALESCE(MAX(number), 0) + 1, :content, :stage, :author, :now
FROM prompt_versions WHERE tenant_id = :tenant AND prompt_id = :prompt;

-- name: versions_by_id
SELECT * FROM prompt_versions WHERE id IN (:*ids);

-- name: end_tests_against
-- Their arms were proven against this version, and against no other.
UPDATE ab_tests SET ended_at = :now WHERE control_id = :version AND ended_at IS NULL;
