-- name: waiting
SELECT r.id, r.status, p.kind, CASE WHEN h.request_id IS NOT NULL OR p.writer LIKE :copies THEN 1 ELSE 0 END AS given_up
FROM requests r
JOIN provenances p ON p.tenant_id = r.tenant_id AND p.id = r.provenance_id
LEFT JOIN handovers h ON h.tenant_id = r.tenant_id AND h.request_id = r.id
WHERE r.tenant_id = :tenant AND r.status IN ('pending_review', 'queued') ORDER BY r.id;

-- name: status
SELECT status FROM requests WHERE tenant_id = :tenant AND id = :id AND status IN ('pending_review', 'queued');

-- name: remove_review
DELETE FROM reviews WHERE tenant_id = :tenant AND id = :id AND status = 'pending' RETURNING id;

-- name: remove_review_content
DELETE FROM review_contents WHERE tenant_id = :tenant AND id = :id;

-- name: give_up
INSERT INTO handovers (tenant_id, request_id, review) VALUES (:tenant, :id, :review) ON CONFLICT DO NOTHING;

-- name: remove_handover
DELETE FROM handovers WHERE tenant_id = :tenant AND request_id = :id RETURNING review;

-- name: handover
SELECT r.provenance_id, r.subject, r.inputs, h.review
FROM handovers h JOIN requests r ON r.tenant_id = h.tenant_id AND r.id = h.request_id
WHERE h.tenant_id = :tenant AND h.request_id = :id;

-- name: finish
-- A job's audio was kept only for the queue.
UPDATE requests SET citations = :citations, inputs = CASE WHEN status = 'queued' THEN NULL ELSE inputs END
WHERE tenant_id = :tenant AND id = :id AND status IN ('pending_review', 'queued') RETURNING id;

-- name: note_unanswered
INSERT INTO unanswered_forwards (tenant_id, request_id) VALUES (:tenant, :id) ON CONFLICT DO NOTHING;

-- name: withdrawn
SELECT u.request_id FROM unanswered_forwards u JOIN requests r ON r.tenant_id = u.tenant_id AND r.id = u.request_id
WHERE u.tenant_id = :tenant AND r.status NOT IN ('pending_review', 'queued') LIMIT :limit;

-- name: forget_withdrawn
DELETE FROM unanswered_forwards WHERE tenant_id = :tenant AND request_id IN (:*ids);
