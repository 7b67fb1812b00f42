-- name: cite
-- An edit may rest on other passages than the draft did.
UPDATE requests SET citations = :citations WHERE tenant_id = :tenant AND id = :id;
