-- name: dimensions
select atttypmod from pg_attribute where attrelid = to_regclass($1) and attname = 'embedding';

-- name: lock_definition
select pg_advisory_xact_lock(hashtextextended($1, 0));

-- name: has_halfvec
select to_regtype('halfvec') is not null;

-- name: create
create table {table} (
    uid bigint not null,
    seq bigint not null,
    tenant integer not null,
    embedding halfvec({dimensions}) not null,
    primary key (tenant, uid, seq)
);
-- By default wide vectors move to a side table, which costs an index look-up for each distance.
alter table {table} alter embedding set storage main, enable row level security, force row level security;
create policy own_tenant on {table} using (tenant = nullif(current_setting('lorelog.tenant', true), '')::int);
grant select, insert, update, delete on {table} to {writer};
grant select on {table} to {reader};

-- name: drop
drop table if exists {table};

-- name: tables
select tablename from pg_tables where schemaname = current_schema() and starts_with(tablename, 'vectors_');

-- name: enter_tenant
select set_config('lorelog.tenant', $1::int::text, true);

-- name: write
insert into {table} (tenant, uid, seq, embedding) values ($1, $2, $3, $4::real[]::halfvec)
on conflict (tenant, uid, seq) do update set embedding = excluded.embedding;

-- name: probe
select from {table} where tenant = $1 limit 0;

-- name: search
-- Between unit vectors the inner product is the cosine. The subquery converts the question once, not for each row.
select uid, seq, embedding <#> (select $2::real[]::halfvec) as negated_cosine
from {table}
where tenant = $1 and uid = any($4::bigint[])
order by negated_cosine
limit $3;

-- name: search_among
select uid, seq, embedding <#> (select $2::real[]::halfvec) as negated_cosine
from {table}
where tenant = $1 and (uid, seq) in (select * from unnest($4::bigint[], $5::bigint[]))
order by negated_cosine
limit $3;

-- name: delete
delete from {table} where tenant = $1 and (uid, seq) in (select * from unnest($2::bigint[], $3::bigint[]));

-- name: delete_users
delete from {table}
where ctid = any(array(select ctid from {table} where tenant = $1 and uid = any($2::bigint[]) limit 50000))
returning true;

-- name: delete_tenant
delete from {table} where ctid = any(array(select ctid from {table} where tenant = $1 limit 50000)) returning true;

-- name: count
select count(*) from {table} where tenant = $1;
