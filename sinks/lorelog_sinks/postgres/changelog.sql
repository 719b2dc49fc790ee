-- name: heads
select * from moved_heads($1, $2, $3, $4, $5);

-- name: read
select * from read_changes($1, $2);

-- name: erased_at
select erased_at from tombstones where owner = $1;
