-- name: evict_frozen
-- No server time-out ends a COPY whose client froze. A live process never leaves us waiting this long with such locks.
select pg_terminate_backend(pid)
from pg_stat_activity
where datname = current_database() and usename = current_user and application_name like 'lorelog%'
  and wait_event_type = 'Client' and state_change < now() - interval '6 seconds'
  and (backend_xid is not null
       or pid in (select pid from pg_locks where locktype = 'advisory' and classid::integer = any($1::integer[])));

-- name: probe_client
-- By the system's defaults, a host that vanishes would keep its session's locks for over two hours.
-- PgBouncer would refuse these as start-up parameters.
set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3;
set tcp_user_timeout = 60000;
