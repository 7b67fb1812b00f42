CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    status TEXT NOT NULL,
    approval_key TEXT,
    deadline BIGINT NOT NULL,
    review TEXT NOT NULL
);
CREATE INDEX reviews_by_tenant ON reviews (tenant_id, status, deadline);
CREATE INDEX reviews_by_approval ON reviews (tenant_id, approval_key, status);
