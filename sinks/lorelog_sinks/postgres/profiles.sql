-- name: attributes
select distinct on (entry.key) entry.key, entry.value, a.event_id, a.occurred_at
from user_actions a, jsonb_each(a.metadata) entry
where a.tenant = $1 and a.uid = any($2::bigint[]) and a.action_type = 'profile' and {view}
order by entry.key, a.occurred_at desc, a.event_id desc;

-- name: activity
-- Statements of knowledge are left out, because a later one may have superseded them.
select {columns}
from (select a.*
      from unnest($2::bigint[]) member (uid),
           lateral (select * from user_actions a
                    where a.tenant = $1 and a.uid = member.uid and a.occurred_at >= $4 and a.occurred_at < $5 and {view}
                      and a.action_type not in ('profile', 'preference', 'preference_signal', 'fact')
                      and (a.action_type = 'note' and starts_with(a.target_id, 'doc_')
                           and a.metadata -> 'passage' <> '1') is not true
                    order by a.occurred_at desc, a.event_id desc limit $3) a
      order by a.occurred_at desc, a.event_id desc limit $3) a
order by a.occurred_at desc, a.event_id desc;
