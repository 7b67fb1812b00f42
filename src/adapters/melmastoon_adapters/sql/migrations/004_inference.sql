-- Append-only. Each seal covers the record, its place in its chain, and the seal before it.
CREATE TABLE provenances (
    id TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    writer TEXT NOT NULL,
    seq BIGINT NOT NULL,
    -- The capability, status, purpose and model: one index then serves any filter on them.
    kind TEXT NOT NULL,
    record TEXT NOT NULL,
    seal TEXT NOT NULL,
    PRIMARY KEY (tenant_id, id),
    UNIQUE (tenant_id, writer, seq)
);
CREATE INDEX provenances_by_kind ON provenances (tenant_id, kind, id);

-- Where each chain ends, so that the loss of its last records shows too.
CREATE TABLE provenance_heads (
    tenant_id TEXT NOT NULL,
    writer TEXT NOT NULL,
    seq BIGINT NOT NULL,
    seal TEXT NOT NULL,
    PRIMARY KEY (tenant_id, writer)
);

-- The content of requests, which is erased when its retention period ends.
CREATE TABLE requests (
    tenant_id TEXT NOT NULL,
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    status TEXT NOT NULL,
    provenance_id TEXT NOT NULL,
    inputs TEXT,
    output TEXT,
    citations TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX requests_by_age ON requests (tenant_id, created_at);
CREATE INDEX requests_queued ON requests (created_at) WHERE status = 'queued';

-- Each request counts twice, in its hour and in its day, so that a month's report reads few rows.
CREATE TABLE usage_sums (
    tenant_id TEXT NOT NULL,
    period_ms BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    capability_key TEXT NOT NULL,
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    latency_bucket INTEGER NOT NULL,
    requests BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    held BIGINT NOT NULL,
    cache_hits BIGINT NOT NULL,
    fallbacks BIGINT NOT NULL,
    failed_attempts BIGINT NOT NULL,
    tokens_in BIGINT NOT NULL,
    tokens_out BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, period_ms, starts_at, capability_key, model, purpose, latency_bucket)
);

CREATE TABLE monthly_spend (
    tenant_id TEXT NOT NULL,
    month TEXT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, month)
);

CREATE TABLE budget_holds (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    cost BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX holds_by_tenant ON budget_holds (tenant_id, expires_at);

CREATE TABLE idempotency_keys (
    tenant_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    body_digest TEXT NOT NULL,
    request_id TEXT NOT NULL,
    running_until BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, subject, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
