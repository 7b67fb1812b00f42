-- name: members
SELECT * FROM staff WHERE tenant_id = :tenant;

-- name: put
INSERT INTO staff (tenant_id, subject, roles, invited_by) VALUES (:tenant, :subject, :roles, :by)
ON CONFLICT (tenant_id, subject) DO UPDATE SET roles = excluded.roles;

-- name: drop_old_passes
DELETE FROM staff_passes WHERE tenant_id = :tenant AND subject = :subject AND (kind = 'link' OR expires_at <= :now);

-- name: add_pass
INSERT INTO staff_passes (digest, kind, tenant_id, subject, expires_at)
VALUES (:digest, :kind, :tenant, :subject, :expires);

-- name: remove
DELETE FROM staff WHERE tenant_id = :tenant AND subject = :subject;

-- name: use_link
DELETE FROM staff_passes WHERE digest = :digest AND kind = 'link' AND expires_at > :now RETURNING tenant_id, subject;

-- name: signed_in
UPDATE staff SET signed_in_at = :now WHERE tenant_id = :tenant AND subject = :subject;

-- name: holder
SELECT s.* FROM staff_passes p JOIN staff s ON s.tenant_id = p.tenant_id AND s.subject = p.subject
WHERE p.digest = :digest AND p.kind = :kind AND p.expires_at > :now;

-- name: end
DELETE FROM staff_passes WHERE digest = :digest;
