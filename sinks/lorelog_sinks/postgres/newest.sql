-- name: order
order by a.occurred_at desc, a.event_id desc limit {limit}

-- name: of_person
-- Short index scans for each UID. `uid = any(...)` would read and sort all their rows.
select a.* from unnest({uids}::bigint[]) member (uid), lateral ({parts}) a {order}

-- name: any_type
(select * from user_actions a where a.uid = member.uid and {condition} {order})

-- name: personal_types
-- The list is that of a partial index.
(select a.*
 from unnest({types}::text[]) wanted (action_type),
      lateral (select * from user_actions a
               where a.uid = member.uid and a.action_type = wanted.action_type and {condition}
                 and a.action_type in ('fact', 'message', 'note', 'preference', 'preference_signal', 'profile')
               {order}) a)

-- name: business_types
-- No index has the type, because ingest would pay for it. But up to a mark, habits' samples have every time at which
-- the type occurred, back to the start of a sample that is full. So there are three parts: the few rows past the mark,
-- those at the sampled times, and a walk through what is older, which begins only if the page is not full by then.
-- Without a recent mark, or with so many times that sorting them would cost more, the walk does their part.
-- `is true` and the inner orders leave the planner no choice of index.
(select a.*
 from (select coalesce(min(habits_seq), 9223372036854775807) as mark,
              case when count(*) = 0 then 'infinity' else (
                  select case when sum(cardinality(moments)) > 3000 then 'infinity' else coalesce(
                             'epoch'::timestamptz + interval '1 microsecond'
                                 * max(moments[1]) filter (where cardinality(moments) >= {full}), '-infinity') end
                  from habit_samples where tenant = {tenant} and uid = member.uid and action_type = any({types}::text[]))
              end as start
       from derive_marks join users using (tenant, uid)
       where tenant = {tenant} and uid = member.uid and seq - habits_seq <= least(seq / 10, 5000)) sampled,
      lateral (
          with listed as materialized (
              select a.*
              from unnest(array(
                       select distinct at
                       from habit_samples, unnest(moments) moment,
                            lateral (select 'epoch'::timestamptz + moment * interval '1 microsecond') timed (at)
                       where tenant = {tenant} and uid = member.uid and action_type = any({types})
                         and start < 'infinity' and at >= start and at between {earliest} and {latest}
                       order by at desc)) with ordinality times (at, place),
                   lateral (select * from user_actions a
                            where a.uid = member.uid and a.occurred_at between at and at
                              and (a.seq <= mark and a.action_type = any({types}) and {condition}) is true
                            order by a.occurred_at offset 0) a
              order by place, a.event_id desc limit {limit})
          (select * from (select * from user_actions a
                          where a.uid = member.uid and a.seq > mark
                            and (a.action_type = any({types}) and {condition}) is true
                          order by a.seq offset 0) a {order})
          union all
          select * from listed
          union all
          (select * from user_actions a
           where (select count(*) from listed) < {limit} and a.uid = member.uid and a.occurred_at < start
             and (a.seq <= mark) is true and a.action_type = any({types}) and {condition} {order})) a)
