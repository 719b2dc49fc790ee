-- name: find
select member.tenant, member.external_id, member.uid, member.person
from unnest($1::integer[], $2::text[]) wanted (tenant, external_id)
join users named using (tenant, external_id)
join users member on member.tenant = named.tenant and member.person = named.person;

-- name: create
insert into users (tenant, external_id)
select * from unnest($1::integer[], $2::text[]) order by 1, 2
on conflict (tenant, external_id) do nothing;

-- name: advance
select * from advance_users($1, $2, $3, $4, $5, $6);
