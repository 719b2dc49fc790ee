-- name: identities
select member.external_id, member.person, member.version
from users named join users member using (tenant, person)
where named.tenant = $1 and named.external_id = $2
order by member.external_id;

-- name: lock_identities
select pg_advisory_xact_lock_shared($1, 0), pg_advisory_xact_lock($2, $3);

-- name: tenant_exists
select true from tenants where id = $1;

-- name: lock_members
select uid, external_id, person, version from users where tenant = $1 and person = any($2::text[])
order by uid for no key update;

-- name: new_handle
select new_person();

-- name: regroup
-- The change is logged once, under the first UID.
with moved as (
    update users set person = $3, version = $4, seq = seq + (uid = ($2::bigint[])[1])::integer
    where tenant = $1 and uid = any($2)
    returning uid, seq
)
insert into changes (tenant, uid, seq, version, occurred_at, type)
select $1, uid, seq, $4, $5, $6 from moved where uid = $2[1];

-- name: await_id
insert into awaited_ids (owner, length, tenant_hash, person) values ($1, $2, $3, new_person())
on conflict (owner) do update set length = excluded.length
returning person;

-- name: move_awaited
update awaited_ids set person = $2 where person = any($1::text[]);

-- name: stop_awaiting
delete from awaited_ids where owner = $1 and ($2::text is null or person = $2) returning person;

-- name: awaited_with
select owner, length from awaited_ids where person = coalesce($2, (select person from awaited_ids where owner = $1));

-- name: awaited_among
select owner from awaited_ids where owner = any($1::bytea[]);

-- name: take_newcomers
with taken as (
    delete from newcomers
    where tenant = $1 and uid = any(array(select uid from newcomers where tenant = $1 limit 5000))
    returning tenant, uid
)
select external_id from taken left join users using (tenant, uid);

-- name: tenants_with_newcomers
select id, name, timezone, currency from tenants where id in (select tenant from newcomers);
