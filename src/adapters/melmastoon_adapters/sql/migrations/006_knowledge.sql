CREATE TABLE namespaces (
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    last_removal BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE documents (
    tenant_id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    version BIGINT NOT NULL,
    model TEXT NOT NULL,
    edge BOOLEAN NOT NULL,
    customers BOOLEAN NOT NULL,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,
    characters INTEGER NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (tenant_id, namespace, id)
);

CREATE INDEX documents_by_version ON documents (tenant_id, namespace, version);

CREATE INDEX documents_by_model ON documents (model);

CREATE TABLE chunks (
    tenant_id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    document_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL,
    vector {bytes},
    PRIMARY KEY (tenant_id, namespace, document_id, position)
);
