-- name: now
select now();

-- name: due
select tenants.id
from tenants,
     lateral (select count(*) as size, min(queued_at) as oldest
              from (select queued_at from pending where stage = $1 and tenant = tenants.id order by queued_at limit $3) head
             ) queue
where oldest <= $2 or size >= $3 and $4
order by oldest;

-- name: oldest
select uid, seq, occurred_at from pending where stage = $1 and tenant = $2 order by queued_at limit $3;

-- name: events
-- Models read far less than this, and a batch of the longest texts must still fit in memory.
select work.uid, work.seq, work.occurred_at, action_type, target_id, status, amount, currency, text, metadata
from unnest($2::bigint[], $3::bigint[], $4::timestamptz[]) work (uid, seq, occurred_at),
     lateral (select action_type, target_id, status, amount, currency, left(text, 50000) as text,
                     case when text is null then metadata end as metadata
              from user_actions
              where tenant = $1 and uid = work.uid and seq = work.seq and occurred_at = work.occurred_at limit 1) action;

-- name: hold_state
select state from vector_indexes where generation = $1 for share;

-- name: done
-- While another index is being built, it must get these rows too.
with done as (
    delete from pending using unnest($3::bigint[], $4::bigint[]) work (uid, seq)
    where stage = $1 and tenant = $2 and pending.uid = work.uid and pending.seq = work.seq
    returning pending.*
)
insert into pending (stage, tenant, uid, seq, occurred_at)
select 'rebuild', tenant, uid, seq, occurred_at from done
where stage = 'index' and exists (select from vector_indexes where state = 'building')
on conflict do nothing;

-- name: queue_everything
insert into pending (stage, tenant, uid, seq, occurred_at)
select 'rebuild', tenant, uid, seq, occurred_at from user_actions where searchable
on conflict do nothing;

-- name: hand_over
with moved as (delete from pending where stage = 'rebuild' returning *)
insert into pending (stage, tenant, uid, seq, occurred_at, queued_at)
select 'index', tenant, uid, seq, occurred_at, queued_at from moved where $1
on conflict do nothing;
