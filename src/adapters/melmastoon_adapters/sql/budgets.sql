-- name: take_turn
-- Locks the tenant's budget, which exists before it has spent anything.
UPDATE tenant_data SET name = name WHERE tenant_id = :tenant AND name = 'budget';

-- name: standing
-- One statement, so that a hold which is being settled counts as exactly one of the two.
SELECT
    (SELECT COALESCE(SUM(cost), 0) FROM monthly_spend WHERE tenant_id = :tenant AND month = :month),
    (SELECT COALESCE(SUM(cost), 0) FROM budget_holds WHERE tenant_id = :tenant AND expires_at > :now);

-- name: sizes
SELECT id, cost FROM budget_holds WHERE id IN (:*ids) AND expires_at > :now;

-- name: hold
INSERT INTO budget_holds (id, tenant_id, cost, expires_at) VALUES (...)
ON CONFLICT (id) DO UPDATE SET cost = excluded.cost;
