-- name: due
-- A user is looked at again after growing by a twentieth, or else after a pause. A linked user always has a mark.
select uid
from users left join derive_marks marks using (tenant, uid)
where tenant = $1 and uid > $2 and actions is distinct from habits_actions and (actions >= $3 or resets > 0)
  and (mined_at is null or 20 * abs(actions - habits_actions) >= actions or mined_at < now() - $4 * interval '1 second')
order by uid limit $5;

-- name: marks
select uid, coalesce(habits_seq, 0), seq, actions
from users left join derive_marks using (tenant, uid)
where tenant = $1 and uid = any($2::bigint[]) order by uid;

-- name: new_moments
select span.uid, scope, action_type, array(select (extract(epoch from time) * 1000000)::bigint from unnest(times) time)
from unnest($2::bigint[], $3::bigint[], $4::bigint[]) span (uid, after, upto),
     lateral (select scope, action_type,
                     (array_agg(distinct occurred_at order by occurred_at desc))[:$6] as times
              from user_actions
              where tenant = $1 and uid = span.uid and seq > span.after and seq <= span.upto
                and action_type <> all($5::text[])
              group by scope, action_type) found;

-- name: samples
-- All of the UIDs in $2, and those named by the other arrays.
select uid, scope, action_type, moments from habit_samples where tenant = $1 and uid = any($2::bigint[])
union all
select uid, scope, action_type, moments
from unnest($3::bigint[], $4::text[], $5::text[]) wanted (uid, scope, action_type) join habit_samples using (uid, scope, action_type)
where tenant = $1;

-- name: event_ids
select (select min(event_id) from user_actions
        where tenant = $1 and uid = any(cited.uids::bigint[]) and occurred_at = cited.at
          and scope = cited.scope and action_type = cited.action_type)
from unnest($2::text[], $3::text[], $4::text[], $5::timestamptz[]) with ordinality cited (uids, scope, action_type, at, place)
order by place;

-- name: habits
select uid, scope, habits from habits where tenant = $1 and uid = any($2::bigint[]);

-- name: save_samples
insert into habit_samples (tenant, uid, scope, action_type, moments)
select $1, uid, scope, action_type, moments::bigint[]
from unnest($2::bigint[], $3::text[], $4::text[], $5::text[]) new (uid, scope, action_type, moments)
on conflict (tenant, uid, scope, action_type) do update set moments = excluded.moments;

-- name: drop_habits
delete from habits where tenant = $1 and uid = any($2::bigint[]);

-- name: save_habits
insert into habits (tenant, uid, person, scope, habits)
select $1, * from unnest($2::bigint[], $3::text[], $4::text[], $5::bytea[]);

-- name: save_marks
insert into derive_marks (tenant, uid, habits_seq, habits_actions, mined_at)
select $1, uid, seq, actions, case when actions >= 0 then now() end
from unnest($2::bigint[], $3::bigint[], $4::bigint[]) new (uid, seq, actions)
on conflict (tenant, uid) do update
set habits_seq = excluded.habits_seq, habits_actions = excluded.habits_actions, mined_at = excluded.mined_at;
