-- name: count_reset
insert into derive_marks (tenant, uid, resets)
select tenant, uid, 1 from users where tenant = $1 and uid = any($2::bigint[]) order by uid
on conflict (tenant, uid) do update
set resets = derive_marks.resets + 1, habits_actions = -1, mined_at = null, extraction_actions = -1;

-- name: resets
select coalesce(sum(resets), 0) from derive_marks where tenant = $1 and uid = any($2::bigint[]);

-- name: requeue
with steps as (delete from claims where tenant = $1 and uid = any($2::bigint[])),
     heads as (delete from beliefs where tenant = $1 and uid = any($2::bigint[]))
insert into pending (stage, tenant, uid, seq, occurred_at)
select 'derive', tenant, uid, seq, occurred_at from user_actions
where tenant = $1 and uid = any($2::bigint[]) and action_type in ('preference', 'preference_signal', 'fact')
union all
select 'derive', tenant, uid, seq, occurred_at from extractions
where tenant = $1 and uid = any($2::bigint[]) and findings is not null
on conflict do nothing;

-- name: drop_habits
delete from habits where tenant = $1 and uid = any($2::bigint[]);

-- name: drop_samples
with samples as (delete from habit_samples where tenant = $1 and uid = any($2::bigint[]))
update derive_marks set habits_seq = 0 where tenant = $1 and uid = any($2::bigint[]);

-- name: forget_claims
with gone as (select * from unnest($2::bigint[], $3::bigint[]) gone (uid, seq)),
     threads as (select array(select distinct thread from claims join gone using (uid, seq) where tenant = $1) as ids),
     heads as (delete from beliefs where thread = any((select ids from threads)::uuid[])),
     steps as (delete from claims where thread = any((select ids from threads)::uuid[]) returning uid, seq, occurred_at)
insert into pending (stage, tenant, uid, seq, occurred_at)
select 'derive', $1, uid, seq, occurred_at from steps where (uid, seq) not in (select * from gone)
on conflict do nothing;

-- name: forget_samples
-- Gives the UIDs whose samples held one of the events, and drops the habits of those scopes.
with hit as (
    select distinct samples.uid, samples.scope
    from unnest($3::bigint[], $4::bigint[]) gone (uid, seq),
         lateral (select scope, action_type, occurred_at from user_actions
                  where tenant = $1 and uid = gone.uid and seq = gone.seq limit 1) action,
         habit_samples samples
    where (samples.tenant, samples.uid, samples.scope, samples.action_type) = ($1, gone.uid, action.scope, action.action_type)
      and (extract(epoch from occurred_at) * 1000000)::bigint = any(moments)
), mined as (delete from habits where tenant = $1 and uid = any($2::bigint[]) and scope in (select scope from hit))
select array(select distinct uid from hit);
