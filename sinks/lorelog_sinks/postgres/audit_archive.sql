-- name: due
select relname, month
from pg_inherits join pg_class on oid = inhrelid, lateral to_date(right(relname, 7), 'YYYY_MM') month
where inhparent = 'memory_audit_log'::regclass and relname ~ '^memory_audit_log_\d{4}_\d\d$'
  and month + interval '1 month' <= now() - make_interval(days => $1)
order by month;

-- name: tally
select count(*), coalesce(sum(id), 0) from {table};

-- name: record
insert into audit_archives (month, records, file, bytes, sha256) values ($1, $2, $3, $4, $5)
on conflict (file) do update set archived_at = now();

-- name: all
select month, records, file, bytes, sha256 from audit_archives order by month, archived_at;
