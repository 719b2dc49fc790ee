-- name: topic
select topic from sources where id = $1;
