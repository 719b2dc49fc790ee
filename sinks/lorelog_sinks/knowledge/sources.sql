-- name: queued
select work.uid, work.seq, work.occurred_at, event_id, action_type, scope, said
from unnest($2::bigint[], $3::bigint[], $4::timestamptz[]) work (uid, seq, occurred_at),
     lateral (select event_id, action_type, scope,
                     case when action_type = 'message'
                          then (select findings from extractions where tenant = $1 and uid = work.uid and seq = work.seq)
                          else metadata end as said
              from user_actions
              where tenant = $1 and uid = work.uid and seq = work.seq and occurred_at = work.occurred_at
                and action_type <> 'profile'
              limit 1) action;

-- name: waiting
select uid, seq, occurred_at from pending where tenant = $1 and uid = any($2::bigint[]) and stage = 'derive';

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
