-- name: keep
INSERT INTO chat_dead_letters (id, body, reason, created_at) VALUES (...)
ON CONFLICT (id) DO UPDATE SET reason = excluded.reason;

-- name: oldest
SELECT id, body, reason, created_at FROM chat_dead_letters
WHERE (created_at, id) > (:after_time, :after_id) ORDER BY created_at, id LIMIT 20;

-- name: remove
DELETE FROM chat_dead_letters WHERE id = :id;
