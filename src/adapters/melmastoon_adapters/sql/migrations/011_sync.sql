-- In the cloud: the edge nodes, each known by the fingerprint of its key, and where each of their chains ends.
CREATE TABLE nodes (
    tenant_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    caught_up_at BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, fingerprint)
);

CREATE TABLE node_chains (
    tenant_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    writer TEXT NOT NULL,
    seq BIGINT NOT NULL,
    node_seal TEXT NOT NULL,
    PRIMARY KEY (tenant_id, fingerprint, writer)
);

-- Records whose own time cannot be vouched for. A date filter finds them by their arrival too.
CREATE TABLE misdated_records (
    tenant_id TEXT NOT NULL,
    id TEXT NOT NULL,
    arrived_at BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, id)
);

-- The rest is on a node.
CREATE TABLE sync_positions (
    tenant_id TEXT NOT NULL,
    writer TEXT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, writer)
);

CREATE TABLE sync_outcomes (
    tenant_id TEXT PRIMARY KEY,
    succeeded_at BIGINT,
    error TEXT
);

CREATE TABLE bundle_items (
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    -- Only for a capability. Any other item is kept where the node keeps its own.
    body TEXT,
    PRIMARY KEY (tenant_id, name)
);

-- Never removed, since a held draft is judged by the version that made it.
CREATE TABLE bundle_prompts (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL
);

-- Requests that the node has given up to the cloud. A draft's review waits here until the cloud has ended it.
CREATE TABLE handovers (
    tenant_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    review TEXT,
    PRIMARY KEY (tenant_id, request_id)
);

CREATE TABLE unanswered_forwards (
    tenant_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    PRIMARY KEY (tenant_id, request_id)
);

CREATE INDEX requests_waiting ON requests (tenant_id, id) WHERE status IN ('pending_review', 'queued');
