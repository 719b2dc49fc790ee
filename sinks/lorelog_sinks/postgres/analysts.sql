-- name: powerful
-- Membership counts even without inheritance, because `set role` would bring the rights.
select exists (
    select from pg_roles other
    where pg_has_role(analyst.oid, other.oid, 'member')
      and (other.rolsuper or other.rolbypassrls or other.rolreplication
           or other.rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
           or has_table_privilege(other.oid, 'user_actions', 'select, insert, update, delete'))
)
from pg_roles analyst where analyst.rolname::text = $1;

-- name: bind
insert into analysts (role, tenant, scopes) values ($1, $2, $3)
on conflict (role) do update set tenant = excluded.tenant, scopes = excluded.scopes;

-- name: grant
select format('grant connect on database %2$I to %1$I; grant usage on schema %3$I to %1$I;
               grant select on analyst_actions to %1$I', $1::text, current_database(), current_schema());

-- name: unbind
delete from analysts where role::text = $1 returning true;

-- name: revoke
select format('revoke connect on database %2$I from %1$I; revoke usage on schema %3$I from %1$I;
               revoke select on analyst_actions from %1$I', rolname, current_database(), current_schema())
from pg_roles, pg_class shown, aclexplode(shown.relacl) given
where rolname::text = $1 and shown.oid = 'analyst_actions'::regclass
  and given.grantee = pg_roles.oid and given.grantee <> shown.relowner
limit 1;

-- name: all
select role::text, tenants.name, scopes from analysts join tenants on tenants.id = analysts.tenant order by 1;
