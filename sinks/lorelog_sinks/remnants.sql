-- name: drop_trace_queries
update traces set query = null where tenant = $1 and uid = any($2::bigint[]) and query is not null;
