-- name: count
INSERT INTO usage_sums (
    tenant_id, period_ms, starts_at, capability_key, model, purpose, latency_bucket,
    requests, failed, held, cache_hits, fallbacks, failed_attempts, tokens_in, tokens_out, cost
) VALUES (...)
ON CONFLICT (tenant_id, period_ms, starts_at, capability_key, model, purpose, latency_bucket) DO UPDATE SET
    requests = usage_sums.requests + excluded.requests,
    failed = usage_sums.failed + excluded.failed,
    held = usage_sums.held + excluded.held,
    cache_hits = usage_sums.cache_hits + excluded.cache_hits,
    fallbacks = usage_sums.fallbacks + excluded.fallbacks,
    failed_attempts = usage_sums.failed_attempts + excluded.failed_attempts,
    tokens_in = usage_sums.tokens_in + excluded.tokens_in,
    tokens_out = usage_sums.tokens_out + excluded.tokens_out,
    cost = usage_sums.cost + excluded.cost;

-- name: spend
INSERT INTO monthly_spend (tenant_id, month, cost) VALUES (...)
ON CONFLICT (tenant_id, month) DO UPDATE SET cost = monthly_spend.cost + excluded.cost;

-- name: by_day
SELECT starts_at, capability_key, model, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_sums WHERE tenant_id = :tenant AND period_ms = :period AND starts_at >= :start AND starts_at < :end
GROUP BY 1, 2, 3;

-- name: by_period
SELECT starts_at, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_sums WHERE tenant_id = :tenant AND period_ms = :period AND starts_at >= :start GROUP BY 1;

-- name: slices
SELECT capability_key, model, purpose, latency_bucket, SUM(requests), SUM(failed), SUM(held), SUM(cache_hits),
    SUM(fallbacks), SUM(failed_attempts), SUM(tokens_in), SUM(tokens_out), SUM(cost)
FROM usage_sums WHERE tenant_id = :tenant AND period_ms = :period AND starts_at >= :start GROUP BY 1, 2, 3, 4;
