-- name: versions
SELECT * FROM prompt_versions
WHERE prompt_id = :prompt AND (tenant_id = :tenant OR (tenant_id = '' AND stage IN ('active', 'retired')))
ORDER BY length(tenant_id) DESC, number DESC;

-- name: add
-- A tenant's numbers go on from the platform's, so that "version 1" does not mean two things.
INSERT INTO prompt_versions (id, tenant_id, prompt_id, number, content, stage, author, created_at, trail)
SELECT :id, :tenant, :prompt, COALESCE(MAX(number), 0) + 1, :content, :stage, :author, :now, :trail
FROM prompt_versions WHERE tenant_id IN ('', :tenant) AND prompt_id = :prompt
RETURNING number;

-- name: submit
UPDATE prompt_versions SET stage = 'candidate', trail = :trail WHERE id = :id AND stage = 'draft' RETURNING id;

-- name: in_use
SELECT DISTINCT tenant_id, prompt_id FROM prompt_versions WHERE stage IN ('active', 'candidate')
ORDER BY tenant_id, prompt_id;
