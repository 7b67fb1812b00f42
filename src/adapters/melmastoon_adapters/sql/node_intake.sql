-- name: positions
SELECT writer, seq FROM node_chains WHERE tenant_id = :tenant AND fingerprint = :fingerprint;

-- name: note_caught_up
INSERT INTO nodes (tenant_id, fingerprint, caught_up_at) VALUES (:tenant, :fingerprint, :now)
ON CONFLICT (tenant_id, fingerprint) DO UPDATE SET caught_up_at = excluded.caught_up_at;

-- name: caught_up_at
SELECT caught_up_at FROM nodes WHERE tenant_id = :tenant AND fingerprint = :fingerprint;

-- name: note_misdated
INSERT INTO misdated_records (tenant_id, id, arrived_at) VALUES (...);

-- name: chain_end
SELECT seq, node_seal FROM node_chains WHERE tenant_id = :tenant AND fingerprint = :fingerprint AND writer = :writer;

-- name: advance
INSERT INTO node_chains (tenant_id, fingerprint, writer, seq, node_seal)
VALUES (:tenant, :fingerprint, :writer, :seq, :seal)
ON CONFLICT (tenant_id, fingerprint, writer) DO UPDATE SET seq = excluded.seq, node_seal = excluded.node_seal
WHERE node_chains.seq = :after
RETURNING seq;

-- name: own_seal
SELECT seal FROM provenances WHERE tenant_id = :tenant AND writer = :writer AND seq = :seq;

-- name: adopt
INSERT INTO requests (tenant_id, id, subject, status, provenance_id, inputs, created_at)
VALUES (:tenant, :id, :subject, :status, :provenance, :inputs, :now);

-- name: subject
SELECT subject FROM requests WHERE tenant_id = :tenant AND id = :id;
