-- name: tombstones
select owner, erased_at from tombstones where owner = any($1::bytea[]);

-- name: ensure_month
select ensure_month($1);
