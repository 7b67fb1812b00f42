CREATE TABLE staff (
    tenant_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    roles TEXT NOT NULL,
    invited_by TEXT,
    signed_in_at BIGINT,
    PRIMARY KEY (tenant_id, subject)
);

CREATE TABLE staff_passes (
    digest TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    FOREIGN KEY (tenant_id, subject) REFERENCES staff (tenant_id, subject) ON DELETE CASCADE
);
CREATE INDEX passes_by_holder ON staff_passes (tenant_id, subject);
