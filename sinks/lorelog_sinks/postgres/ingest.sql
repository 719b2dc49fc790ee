-- name: revision
select revision from installation;
