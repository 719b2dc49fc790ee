-- name: record
with added as (insert into journal (entry) values ($1))
select pg_notify('lorelog_journal', '');

-- name: unsent
select number, id, entry from journal where not sent order by number limit 200;

-- name: mark_sent
update journal set sent = true
where number in (select number from journal where number = any($1::bigint[]) order by number for update);

-- name: mark_due
update journal_position set marked_at = now() where marked_at < now() - interval '10 minutes' returning true;

-- name: known
select id from journal where id = any($1::uuid[]);

-- name: adopt
insert into journal (id, entry, sent, waits_for) values ($1, $2, true, $3);

-- name: awaited_tenants
select distinct waits_for from journal where waits_for is not null;

-- name: release
update journal set waits_for = null where waits_for = $1 returning entry;
