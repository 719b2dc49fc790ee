-- name: of_owners
select id from dead_letters where owner = any($1::bytea[]) and id <= $2 limit 5000;

-- name: of_tenant
select id from dead_letters where tenant_name = $1 and id <= $2 limit 5000;

-- name: of_events
-- A personal event takes along only its owner's personal ones: a user can choose any id, and then forget it.
select id from dead_letters
where event_key = any($1::bytea[])
  and case when (select was_personal from ledger where key = encode(event_key, 'hex')::uuid and tenant = $3)
           then owner = any($2::bytea[]) and not business
           else kind = 'conflict' or owner = any($2) end
limit 5000;

-- name: ownerless
-- Here and below: at least one letter, and further ones up to 8 MB.
select id, tenant_name, key, headers, record
from (select *, sum(octet_length(record)) over (order by id rows between unbounded preceding and 1 preceding) as before
      from (select * from dead_letters
            where owner is null and (tenant_name is null or tenant_name = $1) and id > $2 and id <= $3
            order by id limit 1000) page) counted
where coalesce(before, 0) < 8000000 order by id;

-- name: unscreened
select id, published_at, tenant_name, key, headers, record
from (select *, sum(octet_length(record)) over (order by id rows between unbounded preceding and 1 preceding) as before
      from (select * from dead_letters where owner is null and not screened order by id limit 1000) page) counted
where coalesce(before, 0) < 8000000;

-- name: erased_since
select number, requested_at, last_letter, tenants.name, targets
from erasures left join tenants on tenants.id = tenant
where kind in ('person', 'tenant') and requested_at > $1 and (kind = 'tenant' or tenants.name is not null);

-- name: mark_screened
update dead_letters set screened = true where id = any($1::bigint[]);
