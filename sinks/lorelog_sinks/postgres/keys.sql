-- name: create
insert into api_keys (id, tenant, digest, name, role, scopes) values ($1, $2, $3, $4, $5, $6)
returning id as key_id, name, role, scopes, created_at, revoked_at;

-- name: by_digest
select t.id, t.name, t.timezone, t.currency, k.id as key_id, k.name as key_name, role, scopes, k.created_at, revoked_at
from api_keys k join tenants t on t.id = k.tenant where k.digest = $1;

-- name: by_id
select t.id, t.name, t.timezone, t.currency, k.id as key_id, k.name as key_name, role, scopes, k.created_at, revoked_at
from api_keys k join tenants t on t.id = k.tenant where k.id = $1;

-- name: list
select id, name, role, scopes, created_at, revoked_at from api_keys
where tenant = $1 and ($3::timestamptz is null or (created_at, id) > ($3, $4::text))
order by created_at, id limit $2;

-- name: revoke
update api_keys set revoked_at = coalesce(revoked_at, now()) where tenant = $1 and id = $2
returning id, name, role, scopes, created_at, revoked_at;

-- name: live
select id from api_keys where id = any($1::text[]) and revoked_at is null
union all
select id from oidc_providers where id = any($1::text[]);
