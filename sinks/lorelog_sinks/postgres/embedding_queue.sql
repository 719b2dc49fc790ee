-- name: now
select now();

-- name: due
select tenants.id, size, oldest
from tenants,
     lateral (select count(*) as size, min(queued_at) as oldest
              from (select queued_at from pending where stage = $1 and tenant = tenants.id order by queued_at limit $3) head
             ) queue
where tenants.id <> all($5::integer[]) and (oldest <= $2 or size >= $3 and $4);

-- name: oldest
select uid, seq, occurred_at from pending where stage = $1 and tenant = $2 order by queued_at limit $3;

-- name: events
-- As many, in order, as fit in $5 bytes, and at least one. A row that is gone comes back without its fields.
-- Asking for an order keeps the planner off the index on time, where thousands of rows may share one moment.
select work.uid, work.seq, work.occurred_at, action_type, target_id, status, amount, currency, text, session_id, scope,
       metadata
from (select work.*, action.*, sum(size) over (order by place) - size as before
      from unnest($2::bigint[], $3::bigint[], $4::timestamptz[]) with ordinality work (uid, seq, occurred_at, place)
      left join lateral (select action_type, target_id, status, amount, currency, text, session_id, scope, metadata,
                                coalesce(octet_length(text), 0) + coalesce(octet_length(metadata::text), 0) as bytes
                         from user_actions
                         where tenant = $1 and uid = work.uid and seq between work.seq and work.seq
                           and occurred_at = work.occurred_at and searchable
                         order by seq limit 1) action on true,
      lateral (select coalesce(bytes, 0) as size) sized) work
where before < $5
order by place;

-- name: hold_people
-- Whoever forgets or erases has these rows locked, so no terms are written behind their back.
select from users where tenant = $1 and uid = any($2::bigint[]) order by uid for share;

-- name: hold_state
select state from vector_indexes where generation = $1 for share;

-- name: done
-- While another index is being built, it must get these rows too.
-- Asking for an order finds each row by its key, and not among all that the tenant has queued.
with done as (
    delete from pending
    using unnest($3::bigint[], $4::bigint[], $5::bytea[], $6::bytea[]) work (uid, seq, facts, terms),
          lateral (select ctid as place from pending
                   where tenant = $2 and uid = work.uid and stage = $1 and seq between work.seq and work.seq
                   order by seq limit 1) found
    where pending.ctid = found.place
    returning pending.*, work.facts, work.terms
), entered as (
    insert into search_terms (tenant, uid, seq, facts, terms)
    select tenant, uid, seq, facts, terms from done where facts is not null
    on conflict (tenant, uid, seq) do update set facts = excluded.facts, terms = excluded.terms
    where (search_terms.facts, search_terms.terms) <> (excluded.facts, excluded.terms)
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
