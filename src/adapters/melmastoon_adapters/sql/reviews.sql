-- name: open
INSERT INTO reviews (id, tenant_id, kind, capability_key, subject_id, status, deadline, remind_at, review) VALUES (...);

-- name: add_content
INSERT INTO review_contents (id, tenant_id, content) VALUES (...);

-- name: get
SELECT r.review, c.content FROM reviews r LEFT JOIN review_contents c ON c.id = r.id
WHERE r.tenant_id = :tenant AND r.id = :id;

-- name: pending_for
SELECT id FROM reviews WHERE tenant_id = :tenant AND subject_id = :subject AND status = 'pending' AND deadline > :now
ORDER BY deadline DESC LIMIT 1;

-- name: pending
SELECT review FROM reviews
WHERE tenant_id = :tenant AND status = 'pending' AND deadline > :now
    AND kind IN (:*kinds) AND (:key = '' OR capability_key = :key)
ORDER BY deadline, id LIMIT :limit OFFSET :offset;

-- name: ended
SELECT review FROM reviews
WHERE tenant_id = :tenant AND status = :status AND kind IN (:*kinds) AND (:key = '' OR capability_key = :key)
ORDER BY decided_at DESC, id DESC LIMIT :limit OFFSET :offset;

-- name: total
SELECT COUNT(*) FROM reviews
WHERE tenant_id = :tenant AND status = :status AND (status <> 'pending' OR deadline > :now)
    AND kind IN (:*kinds) AND (:key = '' OR capability_key = :key);

-- name: is_overdue
SELECT 1 FROM reviews WHERE tenant_id = :tenant AND id = :id AND status = 'pending' AND deadline <= :now;

-- name: overdue
SELECT tenant_id, id FROM reviews WHERE status = 'pending' AND deadline <= :now ORDER BY deadline LIMIT 200;

-- name: to_remind
SELECT id FROM reviews WHERE remind_at <= :now LIMIT 200;

-- name: reminded
UPDATE reviews SET remind_at = NULL WHERE id IN (:*ids) AND remind_at IS NOT NULL RETURNING review;

-- name: close
UPDATE reviews SET status = :status, decided_at = :decided_at, remind_at = NULL, review = :review
WHERE tenant_id = :tenant AND id = :id AND status = 'pending' AND (:status = 'expired' OR deadline > :now)
RETURNING id;

-- name: close_content
UPDATE review_contents SET content = :content, erasable_since = :since WHERE id = :id;

-- name: count_approval
INSERT INTO approval_counts (tenant_id, approval_key, approvals) VALUES (:tenant, :key, 1)
ON CONFLICT (tenant_id, approval_key) DO UPDATE SET approvals = approval_counts.approvals + 1;

-- name: approvals
SELECT approvals FROM approval_counts WHERE tenant_id = :tenant AND approval_key = :key;

-- name: tenants_with_content
SELECT DISTINCT tenant_id FROM review_contents WHERE erasable_since IS NOT NULL;

-- name: erase_content
DELETE FROM review_contents
WHERE id IN (SELECT id FROM review_contents WHERE tenant_id = :tenant AND erasable_since < :before LIMIT 500)
RETURNING id;
