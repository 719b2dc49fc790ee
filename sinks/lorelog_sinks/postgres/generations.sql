-- name: all
select generation, state, store, model, fingerprint, dimensions from vector_indexes order by generation;

-- name: add
insert into vector_indexes (state, store, model, fingerprint, dimensions) values ($1, $2, $3, $4, $5)
returning generation, state, store, model, fingerprint, dimensions;

-- name: lock_all
select from vector_indexes order by generation for update;

-- name: change_state
update vector_indexes set state = $2 where state = $1;

-- name: remove
delete from vector_indexes where generation = $1;
