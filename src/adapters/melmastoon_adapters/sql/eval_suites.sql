-- name: get
SELECT suite FROM eval_suites WHERE tenant_id IN ('', :tenant) AND id = :id ORDER BY length(tenant_id) DESC LIMIT 1;

-- name: save
INSERT INTO eval_suites (tenant_id, id, revision, suite) VALUES (:tenant, :id, :revision, :suite)
ON CONFLICT (tenant_id, id) DO UPDATE SET revision = excluded.revision, suite = excluded.suite
WHERE eval_suites.revision = excluded.revision - 1
RETURNING id;
