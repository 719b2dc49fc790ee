-- name: add
insert into oidc_providers (id, tenant, issuer, audience, options) values ($1, $2, $3, $4, $5)
on conflict do nothing returning id;

-- name: remove
delete from oidc_providers where tenant = $1 returning id;

-- name: of_tenant
select id as provider, issuer, audience, options from oidc_providers where tenant = $1;

-- name: find
select t.id, t.name, t.timezone, t.currency, p.id as provider, issuer, audience, options
from oidc_providers p join tenants t on t.id = p.tenant
where issuer = $1 and audience = any($2::text[]);
