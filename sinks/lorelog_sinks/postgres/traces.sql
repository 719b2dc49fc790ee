-- name: save
insert into traces (tenant, uid, scopes, action_types, id, at, query, steps)
select tenant, uid, $4, $5, $6, $7, $8, $9 from users where tenant = $1 and uid = $2 and person || '' = $3 for key share
returning true;

-- name: newest
select id, at, query, steps
from traces
where tenant = $1 and uid = any($2::bigint[])
  and ($3::text[] is null or scopes <@ $3) and ($4::text[] is null or action_types <@ $4)
  and at >= $5 and ($6::uuid is null or id = $6) and ($7::timestamptz is null or (at, id) < ($7, $8::uuid))
order by at desc, id desc limit $9;

-- name: user
select external_id from traces join users using (tenant, uid) where id = $1;

-- name: prune
with gone as (
    delete from traces where id in (select id from traces where at < $1 limit $2 for update skip locked) returning 1
)
select count(*) from gone;
