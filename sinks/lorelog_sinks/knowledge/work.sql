-- name: take_turn
-- A queue grows much faster than its statistics follow, so a plan that was made for an empty table must not be kept.
select pg_try_advisory_xact_lock($1, $2), set_config('idle_in_transaction_session_timeout', '60s', true),
       set_config('enable_seqscan', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true);

-- name: people
select member.person, member.external_id, member.uid
from unnest($2::bigint[]) wanted (uid),
     lateral (select person from users where tenant = $1 and uid = wanted.uid limit 1) named,
     lateral (select * from users where tenant = $1 and person = named.person offset 0) member;

-- name: ingested
select coalesce(sum(next), 0)::bigint from checkpoints;

-- name: users
select uid from users where tenant = $1 and uid > $2 order by uid limit $3;
