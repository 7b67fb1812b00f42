-- name: next_version
INSERT INTO namespaces (tenant_id, name, version, last_removal) VALUES (:tenant, :namespace, 1, 0)
ON CONFLICT (tenant_id, name) DO UPDATE SET version = namespaces.version + 1
RETURNING version;

-- name: note_removal
UPDATE namespaces SET last_removal = version WHERE tenant_id = :tenant AND name = :namespace;

-- name: version
SELECT version, last_removal FROM namespaces WHERE tenant_id = :tenant AND name = :namespace;

-- name: namespaces
SELECT namespace, COUNT(*), COUNT(CASE WHEN model = :model THEN 1 END) FROM documents
WHERE tenant_id = :tenant GROUP BY namespace;

-- name: all_entries
SELECT id, title, edge, customers, source, digest, characters FROM documents
WHERE tenant_id = :tenant AND namespace = :namespace;

-- name: entries
SELECT id, title, edge, customers, source, digest, characters FROM documents
WHERE tenant_id = :tenant AND namespace = :namespace AND id IN (:*ids);

-- name: get
SELECT title, text, edge, customers, source FROM documents
WHERE tenant_id = :tenant AND namespace = :namespace AND id = :id;

-- name: changed_since
SELECT id FROM documents WHERE tenant_id = :tenant AND namespace = :namespace AND version > :version;

-- name: lacking_vectors
-- Two ranges can use the index, which <> cannot.
SELECT tenant_id, namespace, id FROM documents WHERE model < :model OR model > :model LIMIT :limit;

-- name: put_documents
INSERT INTO documents (
    tenant_id, namespace, id, version, model, edge, customers, source, digest, characters, title, text
) VALUES (...);

-- name: amend
UPDATE documents
SET version = :version, source = :source, edge = COALESCE(:edge, edge), customers = COALESCE(:customers, customers)
WHERE tenant_id = :tenant AND namespace = :namespace AND id = :id;

-- name: set_model
UPDATE documents SET version = :version, model = :model
WHERE tenant_id = :tenant AND namespace = :namespace AND id = :id;

-- name: remove_documents
DELETE FROM documents WHERE tenant_id = :tenant AND namespace = :namespace AND id IN (:*ids);

-- name: remove_chunks
DELETE FROM chunks WHERE tenant_id = :tenant AND namespace = :namespace AND document_id IN (:*ids);

-- name: add_chunks
INSERT INTO chunks (tenant_id, namespace, document_id, position, heading, text, vector) VALUES (...);

-- name: chunks
-- One statement, so that a document's flags, model and chunks are of the same moment.
SELECT d.id, c.position, d.title, d.customers, d.source, c.heading, c.text,
    CASE WHEN d.model = :model THEN c.vector END AS vector
FROM documents d LEFT JOIN chunks c ON c.tenant_id = d.tenant_id AND c.namespace = d.namespace AND c.document_id = d.id
WHERE d.tenant_id = :tenant AND d.namespace = :namespace AND d.id IN (:*ids);
