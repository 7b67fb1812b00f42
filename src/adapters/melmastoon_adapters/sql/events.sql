-- name: subscriptions
SELECT name, prefix FROM subscriptions;

-- name: subscribe
INSERT INTO subscriptions (name, prefix) VALUES (:name, :prefix)
ON CONFLICT (name) DO UPDATE SET prefix = excluded.prefix;

-- name: unsubscribe
DELETE FROM subscriptions WHERE name = :name;

-- name: waiting_since
SELECT created_at FROM outbox WHERE topic = :topic ORDER BY id LIMIT 1;
