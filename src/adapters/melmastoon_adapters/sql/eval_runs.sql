-- name: begin
INSERT INTO eval_runs (id, tenant_id, prompt_id, version_id, nightly_key, started_at, heard_at, run)
VALUES (:id, :tenant, :prompt, :version, :nightly_key, :now, :now, :run)
ON CONFLICT DO NOTHING RETURNING id;

-- name: update
UPDATE eval_runs SET heard_at = :now, ended_at = :ended_at, run = :run WHERE id = :id;

-- name: add_results
INSERT INTO eval_results (run_id, tenant_id, ended_at, results) VALUES (:id, :tenant, :now, :results);

-- name: get
SELECT run, heard_at FROM eval_runs WHERE tenant_id = :tenant AND id = :id;

-- name: results
SELECT results FROM eval_results WHERE tenant_id = :tenant AND run_id = :id;

-- name: latest
SELECT run, heard_at FROM eval_runs
WHERE tenant_id = :tenant AND (:prompt = '' OR prompt_id = :prompt) AND (:version = '' OR version_id = :version)
ORDER BY started_at DESC, id DESC LIMIT 200;

-- name: running
SELECT COUNT(*) FROM eval_runs WHERE tenant_id = :tenant AND ended_at IS NULL AND heard_at > :since;

-- name: tenants_with_content
SELECT DISTINCT tenant_id FROM eval_results;

-- name: erase_content
DELETE FROM eval_results WHERE tenant_id = :tenant AND ended_at < :before;
