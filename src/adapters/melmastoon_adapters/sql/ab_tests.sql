-- name: latest
SELECT * FROM ab_tests WHERE tenant_id = :tenant AND prompt_id = :prompt ORDER BY started_at DESC, id DESC LIMIT 20;

-- name: count
INSERT INTO arm_counts (
    arm, tenant_id, latency_bucket, requests, asked, valid, failed, approved, edited, rejected, latency_us, cost
) VALUES (...)
ON CONFLICT (arm, tenant_id, latency_bucket) DO UPDATE SET
    requests = arm_counts.requests + excluded.requests,
    asked = arm_counts.asked + excluded.asked,
    valid = arm_counts.valid + excluded.valid,
    failed = arm_counts.failed + excluded.failed,
    approved = arm_counts.approved + excluded.approved,
    edited = arm_counts.edited + excluded.edited,
    rejected = arm_counts.rejected + excluded.rejected,
    latency_us = arm_counts.latency_us + excluded.latency_us,
    cost = arm_counts.cost + excluded.cost;

-- name: counts
-- A platform's test counts every tenant that it serves. A tenant's own counts that tenant alone.
SELECT * FROM arm_counts WHERE arm = :arm AND (:tenant = '' OR tenant_id = :tenant);
