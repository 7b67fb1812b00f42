-- name: count
INSERT INTO usage_hours (
    tenant_id, hour, capability_key, model, purpose, latency_bucket,
    requests, failed, held, cache_hits, fallbacks, failed_attempts, tokens_in, tokens_out, cost
) VALUES (...)
ON CONFLICT (tenant_id, hour, capability_key, model, purpose, latency_bucket) DO UPDATE SET
    requests = usage_hours.requests + excluded.requests,
    failed = usage_hours.failed + excluded.failed,
    held = usage_hours.held + excluded.held,
    cache_hits = usage_hours.cache_hits + excluded.cache_hits,
    fallbacks = usage_hours.fallbacks + excluded.fallbacks,
    failed_attempts = usage_hours.failed_attempts + excluded.failed_attempts,
    tokens_in = usage_hours.tokens_in + excluded.tokens_in,
    tokens_out = usage_hours.tokens_out + excluded.tokens_out,
    cost = usage_hours.cost + excluded.cost;

-- name: spend
INSERT INTO monthly_spend (tenant_id, month, cost) VALUES (...)
ON CONFLICT (tenant_id, month) DO UPDATE SET cost = monthly_spend.cost + excluded.cost;

-- name: by_day
SELECT hour - hour % 86400000 AS day, capability_key, model, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_hours WHERE tenant_id = :tenant AND hour >= :start AND hour < :end
GROUP BY 1, 2, 3;

-- name: by_hour
SELECT hour, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_hours WHERE tenant_id = :tenant AND hour >= :start GROUP BY 1;

-- name: slices
SELECT capability_key, model, purpose, latency_bucket, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_hours WHERE tenant_id = :tenant AND hour >= :start GROUP BY 1, 2, 3, 4;
