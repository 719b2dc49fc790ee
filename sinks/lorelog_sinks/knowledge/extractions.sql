-- name: due
select uid, coalesce(extraction_seq, 0), seq, actions
from users left join derive_marks using (tenant, uid)
where tenant = $1 and uid > $2 and actions <> coalesce(extraction_actions, -1)
order by uid limit $3;

-- name: messages
-- The user's own: by their role, or without a role if they name no other speaker.
select span.uid, found.*
from unnest($2::bigint[], $3::bigint[], $4::bigint[]) span (uid, after, upto),
     lateral (select seq, occurred_at, scope from user_actions
              where tenant = $1 and uid = span.uid and seq > span.after and seq <= span.upto
                and searchable and action_type = 'message'
                and coalesce(lower(metadata ->> 'role') in ('user', 'human'),
                             metadata ->> 'speaker' = (select external_id from users where tenant = $1 and uid = span.uid),
                             true)
              order by seq) found;

-- name: queue
insert into extractions (tenant, uid, seq, occurred_at, scope)
select $1, * from unnest($2::bigint[], $3::bigint[], $4::timestamptz[], $5::text[])
on conflict do nothing;

-- name: save_marks
insert into derive_marks (tenant, uid, extraction_seq, extraction_actions)
select $1, * from unnest($2::bigint[], $3::bigint[], $4::bigint[])
on conflict (tenant, uid) do update
set extraction_seq = excluded.extraction_seq, extraction_actions = excluded.extraction_actions;

-- name: lease
-- One user's messages in one scope, so that no reply can mix them with others. After two failures each goes alone.
-- They are of the next tenant after $3 that has any, beginning again after the last.
with first as (
    select oldest.*
    from ((select id from tenants where id > $3 order by id) union all (select id from tenants where id <= $3 order by id)) turn,
         lateral (select tenant, uid, seq, scope, attempts from extractions
                  where state = 'waiting' and tenant = turn.id and due_at <= now()
                  order by due_at limit 1 for update skip locked) oldest
    limit 1
), batch as (
    select next.* from first,
         lateral (select ctid as place from extractions
                  where tenant = first.tenant and uid = first.uid and seq between first.seq and first.seq + 1000
                    and scope = first.scope and state || '' = 'waiting' and due_at <= now() and attempts = first.attempts
                  order by seq limit case when first.attempts < 2 then $1 else 1 end for update skip locked) next
)
update extractions set due_at = now() + $2 * interval '1 second'
where ctid = any(array(select place from batch))
returning extractions.tenant, extractions.uid, extractions.seq, scope,
    (select text from user_actions action
     where (action.tenant, action.uid, action.seq, action.occurred_at)
         = (extractions.tenant, extractions.uid, extractions.seq, extractions.occurred_at));

-- name: categories
select belief from beliefs
where tenant = $1 and family = 'preference' and scope = $3 and valid_from is not null
  and uid = any(array(select member.uid from users named join users member using (tenant, person)
                      where tenant = $1 and named.uid = $2))
order by valid_from desc limit 50;

-- name: release
update extractions set due_at = now() where (tenant, uid, seq) = ($1, $2, $3);

-- name: record
-- A message that was forgotten or erased meanwhile has no row, and leaves nothing.
with done as (
    update extractions set state = 'done', problem = null, model = $4, findings = $5
    where (tenant, uid, seq) = ($1, $2, $3) and state <> 'done' returning *
)
insert into pending (stage, tenant, uid, seq, occurred_at)
select 'derive', tenant, uid, seq, occurred_at from done where findings is not null
on conflict do nothing;

-- name: fail
update extractions
set attempts = attempts + 1, problem = $4, state = case when attempts + 1 < $5 then 'waiting' else 'failed' end,
    due_at = now() + greatest($6 * 2 ^ least(attempts, 12), $7) * interval '1 second'
where (tenant, uid, seq) = ($1, $2, $3) and state = 'waiting';

-- name: counts
select count(*) filter (where state = 'waiting'), count(*) filter (where state = 'failed')
from extractions where state <> 'done' and ($1::integer is null or tenant = $1);

-- name: failures
select (select name from tenants where id = failed.tenant), external_id,
       (select event_id from user_actions action
        where (action.tenant, action.uid, action.seq, action.occurred_at)
            = (failed.tenant, failed.uid, failed.seq, failed.occurred_at)),
       attempts, problem
from extractions failed join users using (tenant, uid)
where state = 'failed' and ($1::integer is null or tenant = $1)
order by due_at desc limit $2;

-- name: retry
with again as (
    update extractions set state = 'waiting', attempts = 0, due_at = now()
    where state = 'failed' and ($1::integer is null or tenant = $1) returning 1
)
select count(*) from again;
