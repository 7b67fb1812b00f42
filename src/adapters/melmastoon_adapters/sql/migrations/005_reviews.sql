CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    capability_key TEXT NOT NULL,
    subject_id TEXT NOT NULL,
    status TEXT NOT NULL,
    deadline BIGINT NOT NULL,
    -- Null once the reminder is out, or the review has ended.
    remind_at BIGINT,
    decided_at BIGINT,
    review TEXT NOT NULL
);
CREATE INDEX reviews_pending ON reviews (tenant_id, deadline, id) WHERE status = 'pending';
CREATE INDEX reviews_ended ON reviews (tenant_id, status, decided_at);
CREATE INDEX reviews_by_deadline ON reviews (deadline) WHERE status = 'pending';
CREATE INDEX reviews_by_subject ON reviews (tenant_id, subject_id) WHERE status = 'pending';
CREATE INDEX reviews_to_remind ON reviews (remind_at) WHERE remind_at IS NOT NULL;

-- Apart, so that a list never reads a photo, and so that it can be erased.
CREATE TABLE review_contents (
    id TEXT PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    -- Null while the review is pending, and for a promotion, whose evidence is kept.
    erasable_since BIGINT,
    content TEXT NOT NULL
);
CREATE INDEX review_contents_by_age ON review_contents (tenant_id, erasable_since);

CREATE TABLE approval_counts (
    tenant_id TEXT NOT NULL,
    approval_key TEXT NOT NULL,
    approvals BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, approval_key)
);
