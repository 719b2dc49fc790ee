-- name: event_ids
select event_id
from (select uid from users where tenant = $1 order by random() limit $2) chosen,
     lateral ((select event_id from user_actions where tenant = $1 and uid = chosen.uid order by seq limit 2)
              union
              (select event_id from user_actions where tenant = $1 and uid = chosen.uid order by seq desc limit 3)) ends;

-- name: miscounted
-- An erasure deletes rows in steps, and their user last.
select uid
from (select uid, actions from users where tenant = $1 order by random() limit $2) chosen
where actions <> (select count(*) from user_actions where tenant = $1 and uid = chosen.uid)
  and not exists (select from erasures where tenant = $1 and finished_at is null);

-- name: lock_user
select from users where tenant = $1 and uid = $2 for no key update;

-- name: recount
update users set actions = (select count(*) from user_actions where tenant = $1 and uid = $2)
where tenant = $1 and uid = $2;

-- name: overdue_erasures
select count(distinct id), string_agg(distinct step, ', ')
from erasures, unnest(pending) step
where finished_at is null and requested_at < now() - interval '10 minutes';
