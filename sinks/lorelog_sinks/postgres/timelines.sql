-- name: timelines
-- `offset 0` keeps the planner on the target's index; for the order's sake it might read all of a person's rows.
select {columns}
from unnest($1::text[]) with ordinality wanted (target_id, place),
     lateral (select * from (select * from user_actions a where a.target_id = wanted.target_id and {condition} offset 0) a
              order by a.occurred_at desc, a.event_id desc limit $2) a
order by wanted.place, a.occurred_at desc, a.event_id desc;
