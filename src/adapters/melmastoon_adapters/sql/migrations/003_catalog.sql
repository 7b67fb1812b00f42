CREATE TABLE capabilities (
    tenant_id TEXT NOT NULL,
    key TEXT NOT NULL,
    definition TEXT NOT NULL,
    -- What its folder last supplied. Where that differs from the definition, an admin has changed it.
    shipped TEXT,
    PRIMARY KEY (tenant_id, key)
);

CREATE TABLE prompt_versions (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    prompt_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    content TEXT NOT NULL,
    stage TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- Null for a version that a folder supplied.
    trail TEXT,
    UNIQUE (tenant_id, prompt_id, number)
);
CREATE UNIQUE INDEX one_active_version ON prompt_versions (tenant_id, prompt_id) WHERE stage = 'active';

CREATE TABLE ab_tests (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    prompt_id TEXT NOT NULL,
    control_id TEXT NOT NULL,
    arms TEXT NOT NULL,
    approved_by TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX ab_tests_by_prompt ON ab_tests (tenant_id, prompt_id);
CREATE UNIQUE INDEX one_running_test ON ab_tests (control_id, tenant_id) WHERE ended_at IS NULL;

-- Summed as provenance is written, so that a report reads no log.
CREATE TABLE arm_counts (
    arm TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    latency_bucket INTEGER NOT NULL,
    requests BIGINT NOT NULL,
    asked BIGINT NOT NULL,
    valid BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    approved BIGINT NOT NULL,
    edited BIGINT NOT NULL,
    rejected BIGINT NOT NULL,
    latency_us BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (arm, tenant_id, latency_bucket)
);
