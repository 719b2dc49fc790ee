-- name: names
select external_id from users where tenant = $1 and uid = any($2::bigint[]);

-- name: by_event
-- Event ids have no index; the ledger knows where each row is. `offset 0` keeps this a look-up for each place.
select a.*
from (select distinct uid, occurred_at from ledger
      where key = any($3::uuid[]) and tenant = $1 and uid = any($2::bigint[])) place,
     lateral (select uid, seq, event_id, action_type, scope from user_actions
              where tenant = $1 and uid = place.uid and occurred_at = place.occurred_at
                and event_id = any($4::text[]) offset 0) a;

-- name: by_key
-- Also gives other events of the same user and time.
select a.*
from (select distinct uid, occurred_at from ledger join users using (tenant, uid)
      where key = any($2::uuid[]) and tenant = $1) place,
     lateral (select uid, seq, event_id, action_type, scope from user_actions
              where tenant = $1 and uid = place.uid and occurred_at = place.occurred_at offset 0) a;

-- name: by_target
select uid, seq, event_id, action_type, scope from user_actions
where tenant = $1 and uid = any($2::bigint[]) and target_id = $3;

-- name: forgotten
select uid, seq, event_id, action_type, scope from changes
where tenant = $1 and uid = any($2::bigint[]) and event_id = any($3::text[]) and type = $4;

-- name: claims
select uuid_send(key), source, partition, "offset", was_personal from ledger where key = any($2::uuid[]) and tenant = $1;

-- name: claim
insert into ledger (tenant, key, source, partition, "offset", was_personal)
select $1, * from unnest($2::uuid[], $3::smallint[], $4::integer[], $5::bigint[], $6::boolean[])
on conflict do nothing;

-- name: owners
select distinct uid from ledger where key = any($2::uuid[]) and tenant = $1 and uid is not null;
