-- name: positions
SELECT writer, seq FROM sync_positions WHERE tenant_id = :tenant;

-- name: note_positions
INSERT INTO sync_positions (tenant_id, writer, seq) VALUES (...)
ON CONFLICT (tenant_id, writer) DO UPDATE SET seq = excluded.seq;

-- name: unsent
SELECT h.writer, COALESCE(p.seq, 0) AS sent, h.seq AS written
FROM provenance_heads h LEFT JOIN sync_positions p ON p.tenant_id = h.tenant_id AND p.writer = h.writer
WHERE h.tenant_id = :tenant AND h.seq > COALESCE(p.seq, 0) AND h.writer NOT LIKE :copies;

-- name: last_sync
SELECT succeeded_at, error FROM sync_outcomes WHERE tenant_id = :tenant;

-- name: note_success
INSERT INTO sync_outcomes (tenant_id, succeeded_at) VALUES (:tenant, :now)
ON CONFLICT (tenant_id) DO UPDATE SET succeeded_at = excluded.succeeded_at, error = NULL;

-- name: note_error
INSERT INTO sync_outcomes (tenant_id, error) VALUES (:tenant, :error)
ON CONFLICT (tenant_id) DO UPDATE SET error = excluded.error;
