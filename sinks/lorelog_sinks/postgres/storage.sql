-- name: sizes
select regexp_replace(root.relname, '^vectors_.*', 'vectors'), coalesce(sum(pg_total_relation_size(part.oid)), 0)::bigint
from pg_class part join pg_class root on root.oid = coalesce(pg_partition_root(part.oid), part.oid)
where part.relkind in ('r', 'p') and part.relnamespace = (select relnamespace from pg_class where oid = 'users'::regclass)
group by 1 order by 2 desc;
