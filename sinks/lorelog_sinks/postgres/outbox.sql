-- name: add
with added as (insert into outbox (count, changes) values ($1, $2))
select pg_notify('lorelog_outbox', $3);

-- name: oldest
-- At least one row, and further ones up to a number of changes.
select id, changes
from (select id, changes, sum(count) over (order by id) - count as before
      from (select * from outbox order by id limit 500) first) counted
where before < $1 order by id;

-- name: remove
delete from outbox where id = any($1::bigint[]);

-- name: log
insert into changes (tenant, occurred_at, type, uid, seq, version, scope, event_id, action_type, target_id)
select $1, $2, $3, *
from unnest($4::bigint[], $5::bigint[], $6::bigint[], $7::text[], $8::text[], $9::text[], $10::text[]);
