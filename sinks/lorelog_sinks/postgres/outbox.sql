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
insert into changes (tenant, uid, seq, version, occurred_at, type, event_id, target_id, scope, action_type)
values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);
