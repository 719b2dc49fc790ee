-- name: add
-- Whoever began the job has a moment to take it up, before the workers do.
insert into erasures (id, tenant, tenant_name, kind, requested_at, pending, identities, events, targets, due_at,
                      last_letter, last_change)
values ($1, $2, $3, $4, coalesce($5, now()), $6, $7, $8, $9, clock_timestamp() + interval '1 second',
        (select coalesce(max(id), 0) from dead_letters), (select coalesce(max(id), 0) from outbox));

-- name: open
select number, id, tenant, tenant_name, kind, pending, last_letter, targets
from erasures where id = $1 and (finished_at is null or due_at <= now());

-- name: due
select id from erasures where due_at <= now() order by due_at limit 100;

-- name: unfinished
select id from erasures where due_at is not null and finished_at is null order by number;

-- name: count
update erasures set events = events + $2, dead_letters = dead_letters + $3 where number = $1;

-- name: hold_users
update erasures
set targets = $2, identities = identities + $3, last_change = greatest(last_change, (select max(id) from outbox))
where number = $1;

-- name: end_step
update erasures
set pending = array_remove(pending, $2),
    finished_at = case when pending = array[$2] then now() else finished_at end,
    due_at = case when pending = array[$2] then now() + make_interval(secs => $3) else due_at end
where number = $1;

-- name: postpone
-- The longer an outage has lasted, the rarer the attempts.
update erasures
set due_at = now() + least(greatest((now() - requested_at) / 4, interval '1 second'), interval '30 seconds')
where number = $1;

-- name: close
update erasures set due_at = null, tenant_name = null, targets = $2 where number = $1;

-- name: remove
delete from erasures where number = $1;

-- name: changes_have_left
select not exists (select from outbox where id <= last_change) from erasures where number = $1;

-- name: receipt
select id as receipt_id, kind, requested_at, finished_at, identities, events, dead_letters, pending
from erasures where id = $1;

-- name: receipts
select id as receipt_id, kind, requested_at, finished_at, identities, events, dead_letters, pending
from erasures
where tenant = $1 and kind <> 'expiry' and ($2::text is null or id = $2)
  and ($3::text is null or number < (select number from erasures where id = $3))
order by number desc limit $4;
