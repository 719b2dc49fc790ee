-- name: tables
-- The writer may not delete from the ledger or the audit log. pgvector's tables belong to the vector store.
select oid::regclass::text
from pg_class
where relnamespace = (select relnamespace from pg_class where oid = 'users'::regclass)
  and relkind in ('r', 'p') and not relispartition and has_table_privilege(oid, 'delete')
  and relname not in ('users', 'erasures') and relname not like 'vectors\_lorelog\_%'
  and $1::name[] <@ array(select attname from pg_attribute where attrelid = pg_class.oid and not attisdropped)
order by exists (select from pg_constraint where confrelid = pg_class.oid), relname;

-- name: actions
-- Here and below, `+ 0` makes the delete go by position. Positions repeat between partitions, hence the conditions.
delete from user_actions
where ctid = any(array(select ctid from user_actions where tenant = $1 and uid = any($3::bigint[]) limit $2))
  and tenant + 0 = $1 and uid + 0 = any($3)
returning event_id, action_type;

-- name: of_users
with chosen as (select array(select ctid from {table} where tenant = $1 and uid = any($3::bigint[]) limit $2) as places),
     gone as (delete from {table}
              where ctid = any((select places from chosen)::tid[]) and tenant + 0 = $1 and uid + 0 = any($3))
select cardinality(places) from chosen;

-- name: of_tenant
with chosen as (select array(select ctid from {table} where tenant = $1 limit $2) as places),
     gone as (delete from {table} where ctid = any((select places from chosen)::tid[]) and tenant + 0 = $1)
select cardinality(places) from chosen;

-- name: of_memories
delete from {table}
where tenant = $1 and uid = any($2::bigint[]) and seq = any($3::bigint[])
  and (uid, seq) in (select * from unnest($2, $3));

-- name: next_users
select uid from users where tenant = $1 and uid > $2 order by uid limit $3;

-- name: any_owner
select uid from user_actions where tenant = $1 limit 1;

-- name: clear_ledger
update ledger set digest = null, uid = null, occurred_at = null, was_personal = $3
where key = any($2::uuid[]) and tenant = $1;
