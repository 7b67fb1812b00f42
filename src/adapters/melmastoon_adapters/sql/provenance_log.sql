-- name: append
INSERT INTO provenances (id, tenant_id, writer, seq, kind, record, seal) VALUES (...);

-- name: move_heads
INSERT INTO provenance_heads (tenant_id, writer, seq, seal) VALUES (...)
ON CONFLICT (tenant_id, writer) DO UPDATE SET seq = excluded.seq, seal = excluded.seal;

-- name: get
SELECT record FROM provenances WHERE tenant_id = :tenant AND id = :id;
