-- name: position
select topic_id, next, place <> database_place() from journal_position;

-- name: checked
update journal_position
set topic_id = $1, next = $2, place = database_place(), started = pg_postmaster_start_time(),
    stale_vectors = stale_vectors or $3;

-- name: send_again
update journal set sent = false;

-- name: begin_epoch
-- By the clock, because the next numbers may have been used in the time that the restore took back.
update installation
set epoch = greatest(epoch + 1, clock.milliseconds), revision = greatest(revision + 1, clock.milliseconds)
from (select (extract(epoch from clock_timestamp()) * 1000)::bigint as milliseconds) clock;

-- name: user_ids
select external_id from users where tenant = $1;

-- name: revoke
with provider as (delete from oidc_providers where id = $1), webhook as (delete from webhooks where id::text = $1)
update api_keys set revoked_at = coalesce(revoked_at, now()) where id = $1;

-- name: unbind
delete from analysts where role::text = $1 returning true;

-- name: reprieve
delete from retention where tenant = $1 returning true;
