-- name: touch_namespace
INSERT INTO namespaces (tenant_id, name, version) VALUES (:tenant, :namespace, 1)
ON CONFLICT (tenant_id, name) DO UPDATE SET version = namespaces.version + 1;

-- name: version
SELECT version FROM namespaces WHERE tenant_id = :tenant AND name = :namespace;

-- name: digests
SELECT id, digest FROM documents WHERE tenant_id = :tenant AND namespace = :namespace AND id IN (:*ids);

-- name: remove_chunks
DELETE FROM chunks WHERE tenant_id = :tenant AND namespace = :namespace AND document_id IN (:*ids);

-- name: put_documents
INSERT INTO documents (tenant_id, namespace, id, title, text, edge, customers, digest) VALUES (...)
ON CONFLICT (tenant_id, namespace, id) DO UPDATE SET
    title = excluded.title, text = excluded.text, edge = excluded.edge, customers = excluded.customers,
    digest = excluded.digest;

-- name: add_chunks
INSERT INTO chunks (tenant_id, namespace, document_id, position, heading, text) VALUES (...);

-- name: chunks
SELECT c.document_id, c.position, d.title, c.heading, c.text, d.customers
FROM chunks c JOIN documents d ON d.tenant_id = c.tenant_id AND d.namespace = c.namespace AND d.id = c.document_id
WHERE c.tenant_id = :tenant AND c.namespace = :namespace;
