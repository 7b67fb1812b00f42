-- Times are milliseconds since 1970, money is billionths of a US dollar, and JSON is text.
-- The tenant '' is the platform.

CREATE TABLE changes (
    subject TEXT PRIMARY KEY,
    version BIGINT NOT NULL
);

CREATE TABLE outbox (
    id {serial},
    topic TEXT NOT NULL,
    payload TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX outbox_by_topic ON outbox (topic, id);

CREATE TABLE tenant_data (
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE subscriptions (
    name TEXT PRIMARY KEY,
    prefix TEXT NOT NULL
);
