-- name: queued
-- A row for each piece of work, in order, until $5 bytes are spent. `said` is null where there is nothing to fold.
select uid, seq, occurred_at, event_id, action_type, scope, said
from (select work.*, action.*,
             sum(coalesce(octet_length(said), 0)) over (order by place) - coalesce(octet_length(said), 0) as spent
      from unnest($2::bigint[], $3::bigint[], $4::timestamptz[]) with ordinality work (uid, seq, occurred_at, place)
      left join lateral (
          select event_id, action_type, scope,
                 case action_type
                     when 'profile' then null
                     when 'message' then (select findings from extractions
                                          where tenant = $1 and uid = work.uid and seq = work.seq)
                     else metadata
                 end::text as said
          from user_actions
          where tenant = $1 and uid = work.uid and seq = work.seq and occurred_at = work.occurred_at limit 1
      ) action on true) counted
where (spent >= $5::bigint) is not true
order by place;

-- name: waiting
-- Written as a range, so that the index on the stage, which holds the whole tenant's queue, is of no use.
select found.*
from unnest($2::bigint[]) own,
     lateral (select uid, seq, occurred_at from pending
              where tenant = $1 and (uid, stage) between (own, 'derive') and (own, 'derive') offset 0) found;

-- name: everything
select uid, seq, occurred_at, event_id, action_type, scope, metadata
from user_actions
where tenant = $1 and uid = any($2::bigint[]) and action_type in ('preference', 'preference_signal', 'fact')
  and (action_type = 'fact') = ($3 = 'fact')
union all
select found.uid, found.seq, found.occurred_at, event_id, 'message', scope, findings
from extractions found,
     lateral (select event_id from user_actions
              where tenant = $1 and uid = found.uid and seq = found.seq and occurred_at = found.occurred_at limit 1) action
where tenant = $1 and uid = any($2::bigint[]) and findings is not null;
