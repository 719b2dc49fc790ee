-- name: create
insert into tenants (name, timezone, currency) values ($1, $2, $3)
on conflict (name) do nothing
returning id, name, timezone, currency;

-- name: find
select id, name, timezone, currency from tenants where name = any($1::text[]);

-- name: all
select id, name, timezone, currency from tenants order by name;
