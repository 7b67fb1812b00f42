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
    UNIQUE (tenant_id, prompt_id, number)
);
CREATE UNIQUE INDEX one_active_version ON prompt_versions (tenant_id, prompt_id) WHERE stage = 'active';
