-- name: stored
select (select coalesce(sum(actions), 0)::bigint from users where $1::integer is null or tenant = $1),
       (select count(*) from dead_letters where $2::text is null or tenant_name = $2);

-- name: notifications
select coalesce(sum(count), 0), coalesce(extract(epoch from now() - min(queued_at)), 0)::float from outbox;

-- name: pending
select stage, count(*), extract(epoch from now() - min(queued_at))::float
from pending where $1::integer is null or tenant = $1 group by stage;
