-- name: clock
select clock_timestamp();

-- name: entomb
with no_longer_awaited as (delete from awaited_ids where owner = any($1::bytea[]))
insert into tombstones (owner, erased_at) select unnest($1), $2
on conflict (owner) do update set erased_at = greatest(tombstones.erased_at, excluded.erased_at);

-- name: await_none
delete from awaited_ids where tenant_hash = $1;

-- name: remove_tenant
delete from tenants where id = $1;

-- name: remove_users
-- Locked in the order that ingest uses.
delete from users
where tenant = $1
  and uid = any(array(select uid from users where tenant = $1 and uid = any($2::bigint[]) order by uid for update))
returning external_id, person, version;
