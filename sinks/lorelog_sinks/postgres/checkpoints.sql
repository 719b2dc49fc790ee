-- name: find_source
select id, topic_id from sources where topic = $1 and not retired;

-- name: add_source
insert into sources (topic, topic_id) values ($1, $2) on conflict do nothing;

-- name: retire_source
update sources set retired = true where topic = $1 and topic_id <> $2;

-- name: begin
insert into checkpoints (source, partition, next, furthest) values ($1, $2, $3, $3) on conflict do nothing;

-- name: read
select next from checkpoints where source = $1 and partition = $2;

-- name: lock
select next, furthest from checkpoints where source = $1 and partition = $2 for no key update;

-- name: move
with moved as (
    insert into checkpoints (source, partition, next, furthest) values ($1, $2, $3, $3)
    on conflict (source, partition) do update
    set next = excluded.next, furthest = greatest(checkpoints.furthest, excluded.next), updated_at = now()
)
select pg_notify('lorelog_checkpoint', format('%s:%s:%s', topic, $2, $3)) from sources where id = $1;

-- name: of_topic
select partition, next from checkpoints join sources on sources.id = source where topic = $1 and not retired;

-- name: reuse_offsets
-- The dead letters so far move to a retired twin of the source, so that a position still names one record.
with cut as (
    update checkpoints set furthest = next where source = $1 and partition = $2 and furthest > $3 returning source
), twin as (
    insert into sources (topic, topic_id, retired)
    select topic, topic_id, true from sources join cut on cut.source = sources.id returning id
)
update dead_letters set source = twin.id from twin where source = $1 and partition = $2;
