CREATE TABLE chat_projects (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    customer_id TEXT NOT NULL
);

CREATE TABLE walrider_threads (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL UNIQUE,
    tenant_id TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- One row. Its lock makes ids commit in their own order, which a sequence's do not.
-- That makes the messages their own outbox: every question up to relayed_id has reached the agent.
CREATE TABLE message_ids (last_id BIGINT NOT NULL, relayed_id BIGINT NOT NULL);
INSERT INTO message_ids VALUES (0, 0);

CREATE TABLE walrider_messages (
    message_id BIGINT PRIMARY KEY,
    thread_id TEXT NOT NULL,
    -- USER, ASSISTANT, or FAILURE for the notice that no answer will come, which history leaves out.
    role TEXT NOT NULL,
    content TEXT NOT NULL,
    metadata TEXT,
    created_at BIGINT NOT NULL,
    reply_to BIGINT,
    provenance_id TEXT,
    -- Tells a repeat: the thread with the client's id for a question, or with the digest of an answer.
    once_key TEXT,
    -- A question's trace, for whichever process relays it.
    traceparent TEXT,
    imported INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX messages_by_thread ON walrider_messages (thread_id, message_id, role);
CREATE UNIQUE INDEX messages_once ON walrider_messages (once_key) WHERE once_key IS NOT NULL;

CREATE TABLE walrider_thread_states (
    thread_id TEXT PRIMARY KEY,
    message_id BIGINT NOT NULL,
    status TEXT NOT NULL,
    data TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE TABLE chat_dead_letters (
    id TEXT PRIMARY KEY,
    body {bytes} NOT NULL,
    reason TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
