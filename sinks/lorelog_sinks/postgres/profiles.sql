-- name: attributes
select distinct on (entry.key) entry.key, entry.value, a.event_id, a.occurred_at
from user_actions a, jsonb_each(a.metadata) entry
where a.tenant = $1 and a.uid = any($2::bigint[]) and a.action_type = 'profile' and {view}
order by entry.key, a.occurred_at desc, a.event_id desc;

-- name: shown
-- Statements of knowledge are left out, because a later one may have superseded them.
a.action_type not in ('profile', 'preference', 'preference_signal', 'fact')
and (a.action_type = 'note' and starts_with(a.target_id, 'doc_') and a.metadata -> 'passage' <> '1') is not true

-- name: in_period
select {columns}
from (select a.*
      from unnest($2::bigint[]) member (uid),
           lateral (select * from user_actions a
                    where a.tenant = $1 and a.uid = member.uid and a.occurred_at >= $4 and a.occurred_at < $5
                      and {view} and {shown}
                    order by a.occurred_at desc, a.event_id desc limit $3) a
      order by a.occurred_at desc, a.event_id desc limit $3) a
order by a.occurred_at desc, a.event_id desc;

-- name: among_newest
-- Up to $3 for each UID, from its newest $4 rows.
select {columns}
from unnest($2::bigint[]) member (uid),
     lateral (select * from (select * from user_actions a where a.tenant = $1 and a.uid = member.uid
                             order by a.occurred_at desc, a.event_id desc limit $4) a
              where {view} and {shown} order by a.occurred_at desc, a.event_id desc limit $3) a;

-- name: depth
-- The most rows of any of the UIDs, and whether the derive role has sampled most rows of each that has more than $3.
select max(actions), bool_and(actions <= $3 or 2 * coalesce(habits_seq, 0) > seq)
from users left join derive_marks using (tenant, uid)
where tenant = $1 and uid = any($2::bigint[]);

-- name: by_samples
-- Habits' samples have the newest times of each business action in each scope, up to a mark. Messages and notes have
-- an index by scope.
with member as (
    select uid, coalesce((select habits_seq from derive_marks where tenant = $1 and uid = own.uid), 0) as mark
    from unnest($2::bigint[]) own (uid)
), sampled as materialized (
    select distinct uid, mark, 'epoch'::timestamptz + moment * interval '1 microsecond' as at
    from member join habit_samples a using (uid), unnest(moments[cardinality(moments) - $3::integer + 1:]) moment
    where a.tenant = $1 and {view} order by at desc limit $3 * cardinality($2)
), found as (
    select a.* from sampled,
        lateral (select * from user_actions a
                 where a.tenant = $1 and a.uid = sampled.uid and a.occurred_at = sampled.at
                   and (a.seq <= mark and a.action_type not in ('message', 'note')) is true offset 0) a
    union all
    select a.* from member,
        lateral (select * from user_actions a
                 where a.tenant = $1 and a.uid = member.uid and a.seq > mark and a.action_type not in ('message', 'note')
                 offset 0) a
    union all
    select a.* from member, unnest($4::text[]) allowed (scope),
        lateral (select * from user_actions a
                 where a.tenant = $1 and a.uid = member.uid and a.scope = allowed.scope
                   and a.action_type in ('message', 'note') and {view} and {shown}
                 order by a.occurred_at desc, a.event_id desc limit $3) a
)
select {columns}
from (select * from found a where {view} and {shown} order by a.occurred_at desc, a.event_id desc limit $3) a
order by a.occurred_at desc, a.event_id desc;
