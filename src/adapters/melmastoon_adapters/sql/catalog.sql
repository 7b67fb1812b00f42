-- name: capabilities
-- The platform's come first, so that a tenant's own replace them.
SELECT definition FROM capabilities WHERE tenant_id IN ('', :tenant) ORDER BY length(tenant_id);

-- name: capability
SELECT definition FROM capabilities WHERE tenant_id IN ('', :tenant) AND key = :key
ORDER BY length(tenant_id) DESC LIMIT 1;

-- name: active_version
SELECT * FROM prompt_versions WHERE tenant_id IN ('', :tenant) AND prompt_id = :prompt AND stage = 'active'
ORDER BY length(tenant_id) DESC LIMIT 1;

-- name: platform_rows
SELECT c.key, c.definition, c.shipped FROM capabilities c WHERE c.tenant_id = '';

-- name: platform_prompts
SELECT prompt_id, author, content FROM prompt_versions WHERE tenant_id = '' AND stage = 'active';

-- name: ship_capability
INSERT INTO capabilities (tenant_id, key, definition, shipped) VALUES ('', :key, :definition, :definition)
ON CONFLICT (tenant_id, key) DO UPDATE SET definition = excluded.definition, shipped = excluded.shipped;

-- name: retire_active
UPDATE prompt_versions SET stage = 'retired' WHERE tenant_id = :tenant AND prompt_id = :prompt AND stage = 'active';

-- name: add_version
INSERT INTO prompt_versions (id, tenant_id, prompt_id, number, content, stage, author, created_at)
SELECT :id, :tenant, :prompt, COALESCE(MAX(number), 0) + 1, :content, :stage, :author, :now
FROM prompt_versions WHERE tenant_id = :tenant AND prompt_id = :prompt;

-- name: version_by_id
SELECT * FROM prompt_versions WHERE id = :id;
