-- name: reviews
SELECT COUNT(*) FROM reviews WHERE status = 'pending';

-- name: queued
SELECT COUNT(*) FROM requests WHERE status = 'queued';

-- name: dead_letters
SELECT COUNT(*) FROM chat_dead_letters;

-- name: outbox
SELECT topic, COUNT(*) FROM outbox GROUP BY topic;

-- name: questions
SELECT COUNT(*) FROM walrider_messages
WHERE message_id > (SELECT relayed_id FROM message_ids) AND role = 'USER' AND imported = 0;
