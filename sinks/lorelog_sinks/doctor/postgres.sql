-- name: connection
select current_user, split_part(current_setting('server_version'), ' ', 1),
       (select ssl from pg_stat_ssl where pid = pg_backend_pid()), host(inet_client_addr()), pg_backend_pid(),
       pg_is_in_recovery();

-- name: marked
select where current_setting('lorelog.doctor', true) = 'here';

-- name: settings
select name, setting from pg_settings;

-- name: mighty
-- Here and below the writer asks, and $1 is the reader. The owner matters less: it can change the policies anyway.
select oid::regrole::text from pg_roles where rolname in (current_user, $1) and (rolsuper or rolbypassrls);

-- name: memberships
with owner as (select pg_get_userbyid(relowner) as name from pg_class where oid = 'users'::regclass)
select member, role
from owner, lateral (values ($1::name, current_user), ($1, owner.name), (current_user, owner.name)) pair (member, role)
where pg_has_role(member, role, 'member');

-- name: excess
select role, privilege, oid::regclass::text
from pg_class, unnest(array[$1::name, current_user]) role, unnest('{INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) privilege
where relkind in ('r', 'p') and relnamespace = (select relnamespace from pg_class where oid = 'users'::regclass)
  and (role = $1 or relname like 'memory\_audit\_log%' and privilege <> 'INSERT')
  and has_table_privilege(role, oid, privilege)
  and not pg_has_role(role, relowner, 'member');  -- which is a finding of its own

-- name: lacking
select role, privilege, polrelid::regclass::text
from pg_policy,
     (values ($1::name, 'SELECT'), (current_user, 'SELECT'), (current_user, 'INSERT'), (current_user, 'UPDATE'),
             (current_user, 'DELETE')) needed (role, privilege)
where polname = 'service' and not has_table_privilege(role, polrelid, privilege)
  and (polrelid <> 'memory_audit_log'::regclass or privilege in ('SELECT', 'INSERT'));

-- name: unprotected
-- A partition that is read directly escapes its parent's policy.
select oid::regclass::text, exists (select from pg_policy where polrelid = pg_class.oid)
from pg_class
where relkind in ('r', 'p') and relnamespace = (select relnamespace from pg_class where oid = 'users'::regclass)
  and (relname in ('tenants', 'outbox')
       or exists (select from pg_attribute where attrelid = pg_class.oid and attname in ('tenant', 'tenant_name')))
  and has_any_column_privilege($1::name, oid, 'SELECT') and not (relrowsecurity and relforcerowsecurity);

-- name: open_policies
select polname, polrelid::regclass::text
from pg_policy join pg_class on pg_class.oid = polrelid
where relnamespace = (select relnamespace from pg_class where oid = 'users'::regclass) and polpermissive
  and exists (select from unnest(polroles) role where case when role = 0 then true else pg_has_role($1::name, role, 'member') end)
  and (polname <> 'own_tenant' or pg_get_expr(polqual, polrelid) !~ 'tenant');

-- name: sees_anything
select exists (select from tenants) or exists (select from users);
