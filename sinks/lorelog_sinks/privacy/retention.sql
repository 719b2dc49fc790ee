-- name: set
-- The first run is an hour away, which leaves time to take back a slip.
insert into retention (tenant, days, action_types, due_at) values ($1, $2, $3, now() + interval '1 hour')
on conflict (tenant) do update set days = excluded.days, action_types = excluded.action_types, due_at = excluded.due_at;

-- name: clear
delete from retention where tenant = $1 returning true;

-- name: all
select id, name, timezone, currency, days, action_types from retention join tenants on id = tenant order by name;

-- name: holds
select true from retention where tenant = $1 and days = $2 and action_types is not distinct from $3::text[];

-- name: take_due
update retention set due_at = now() + interval '1 hour'
from tenants
where id = tenant
  and tenant = (select tenant from retention where due_at <= now() order by due_at limit 1 for update skip locked)
returning id, name, timezone, currency, days, action_types;

-- name: count
select (select count(*) from user_actions
        where tenant = $1 and occurred_at < $2 and ($3::text[] is null or action_type = any($3))),
       (select count(*) from dead_letters where $3 is null and tenant_name = $4 and published_at < $2);

-- name: users
select uid from users where tenant = $1 and uid > $2 order by uid limit $3;

-- name: expired
select uid, seq, event_id, action_type, scope
from user_actions
where tenant = $1 and occurred_at < $2 and ($3::text[] is null or action_type = any($3))
  and uid = any(array(select uid from users where tenant = $1 and uid = any($4::bigint[])))
limit $5;

-- name: letters
select id from dead_letters where tenant_name = $1 and published_at < $2 limit 5000;
