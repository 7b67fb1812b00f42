-- name: ends
SELECT last_id, relayed_id FROM message_ids;

-- name: save_relayed
UPDATE message_ids SET relayed_id = :relayed WHERE relayed_id < :relayed;

-- name: requests
SELECT message_id, thread_id, content, traceparent FROM walrider_messages
WHERE message_id > :after AND message_id <= :last AND role = 'USER' AND imported = 0 ORDER BY message_id LIMIT :limit;

-- name: requests_of
SELECT message_id, thread_id, content, traceparent FROM walrider_messages
WHERE thread_id = :thread AND message_id > :after AND message_id <= :last AND role = 'USER' AND imported = 0
ORDER BY message_id LIMIT :limit;

-- name: push_threads
SELECT message_id, thread_id FROM walrider_messages
WHERE message_id > :after AND message_id <= :last AND role <> 'USER' AND imported = 0 ORDER BY message_id LIMIT :limit;

-- name: pushes
SELECT message_id, thread_id, role, content, metadata, reply_to FROM walrider_messages
WHERE message_id IN (:*ids) ORDER BY message_id;

-- name: pushes_of
SELECT message_id, thread_id, role, content, metadata, reply_to FROM walrider_messages
WHERE (thread_id, message_id) > (:thread, :after) AND thread_id <= :thread AND role <> 'USER'
ORDER BY thread_id, message_id LIMIT :limit;
