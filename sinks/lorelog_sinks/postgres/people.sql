-- name: find
select member.tenant, member.external_id, member.uid, member.person
from unnest($1::integer[], $2::text[]) wanted (tenant, external_id)
join users named using (tenant, external_id)
join users member on member.tenant = named.tenant and member.person = named.person;

-- name: by_uid
select member.tenant, member.external_id, member.uid, member.person
from users named join users member using (tenant, person)
where named.tenant = $1 and named.uid = $2;

-- name: create
insert into users (tenant, external_id)
select * from unnest($1::integer[], $2::text[]) order by 1, 2
on conflict (tenant, external_id) do nothing;

-- name: advance
-- One pass both locks and counts. Each row is found by its key in the order given, which callers sort.
update users
set seq = seq + step.numbers, actions = users.actions + step.actions, version = version + step.changes
from unnest($1::integer[], $2::bigint[], $3::text[], $4::integer[], $5::integer[], $6::integer[])
     step (tenant, uid, person, numbers, actions, changes)
where users.tenant = step.tenant and users.uid = step.uid and users.person || '' = step.person
returning users.uid, seq - step.numbers, version - step.changes;

-- name: plan_in_order
set local enable_hashjoin = off; set local enable_mergejoin = off; set local enable_seqscan = off;
