-- name: chains
SELECT tenant_id, writer FROM provenance_heads UNION SELECT DISTINCT tenant_id, writer FROM provenances;

-- name: chains_of_tenant
SELECT tenant_id, writer FROM provenance_heads WHERE tenant_id = :tenant
UNION SELECT DISTINCT tenant_id, writer FROM provenances WHERE tenant_id = :tenant;

-- name: head
SELECT tenant_id, writer, seq, seal FROM provenance_heads WHERE tenant_id = :tenant AND writer = :writer;

-- name: links
SELECT id, seq, kind, record, seal FROM provenances
WHERE tenant_id = :tenant AND writer = :writer AND seq > :after ORDER BY seq LIMIT :limit;

-- name: kinds
-- Hops through the index from each kind to the next, without reading the records between.
WITH RECURSIVE kinds (kind) AS (
    SELECT MIN(kind) FROM provenances WHERE tenant_id = :tenant
    UNION ALL
    SELECT (SELECT MIN(p.kind) FROM provenances p WHERE p.tenant_id = :tenant AND p.kind > kinds.kind)
    FROM kinds WHERE kinds.kind IS NOT NULL
)
SELECT kind FROM kinds WHERE kind IS NOT NULL;

-- name: newest
SELECT record FROM provenances WHERE tenant_id = :tenant AND id >= :low AND id < :high ORDER BY id DESC LIMIT :limit;

-- name: newest_of_kind
SELECT id FROM provenances WHERE tenant_id = :tenant AND kind = :kind AND id >= :low AND id < :high
ORDER BY id DESC LIMIT :limit;

-- name: by_ids
SELECT record FROM provenances WHERE tenant_id = :tenant AND id IN (:*ids) ORDER BY id DESC;

-- name: misdated
SELECT p.id FROM misdated_records m JOIN provenances p ON p.tenant_id = m.tenant_id AND p.id = m.id
WHERE m.tenant_id = :tenant AND m.id < :before AND m.arrived_at >= :since AND m.arrived_at < :until
    AND p.kind IN (:*kinds)
ORDER BY m.id DESC LIMIT :limit;
