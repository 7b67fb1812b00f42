-- A built-in suite has a row only once someone has changed it.
CREATE TABLE eval_suites (
    tenant_id TEXT NOT NULL,
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    suite TEXT NOT NULL,
    PRIMARY KEY (tenant_id, id)
);

CREATE TABLE eval_runs (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    prompt_id TEXT NOT NULL,
    version_id TEXT NOT NULL,
    -- The night and the model, for a run of the nightly job, which makes each run once.
    nightly_key TEXT,
    started_at BIGINT NOT NULL,
    -- A run that has not ended and has not been heard of lost its process.
    heard_at BIGINT NOT NULL,
    ended_at BIGINT,
    run TEXT NOT NULL
);
CREATE INDEX eval_runs_by_prompt ON eval_runs (tenant_id, prompt_id, started_at);
CREATE UNIQUE INDEX one_run_a_night ON eval_runs (tenant_id, version_id, nightly_key) WHERE nightly_key IS NOT NULL;

-- The outputs, which are erased when the retention period ends.
CREATE TABLE eval_results (
    run_id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    results TEXT NOT NULL
);
CREATE INDEX eval_results_by_age ON eval_results (tenant_id, ended_at);
