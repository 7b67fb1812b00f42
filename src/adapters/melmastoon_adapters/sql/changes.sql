-- name: bump
INSERT INTO changes (subject, version) VALUES (:subject, 1)
ON CONFLICT (subject) DO UPDATE SET version = changes.version + 1;

-- name: versions
SELECT subject, version FROM changes;
