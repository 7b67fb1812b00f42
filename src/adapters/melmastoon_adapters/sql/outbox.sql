-- name: add
INSERT INTO outbox (topic, payload, created_at) VALUES (...);

-- name: waiting
SELECT id, payload FROM outbox WHERE topic = :topic AND id > :after ORDER BY id LIMIT :limit;

-- name: remove
DELETE FROM outbox WHERE id IN (:*ids);
