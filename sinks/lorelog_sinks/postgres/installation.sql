-- name: create_migrations
create table if not exists migrations (name text primary key, applied_at timestamptz not null default now());

-- name: applied
select name from migrations;

-- name: record
insert into migrations (name) values ($1);

-- name: powers
select rolname, rolsuper or rolbypassrls as bypasses, pg_has_role(oid, $2::name, 'member') as writes
from pg_roles where rolname = $1;

-- name: load
select name, hash_key from installation;

-- name: raise_revision
update installation set revision = revision + 1;
