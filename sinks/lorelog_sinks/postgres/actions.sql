-- name: columns
a.event_id, (select external_id from users where users.tenant = a.tenant and users.uid = a.uid) as user_id,
a.action_type, a.occurred_at, a.target_id, a.status, a.amount, a.currency, a.text, a.session_id, a.scope, a.metadata

-- name: of_person
-- One short index scan for each UID. `uid = any(...)` would read and sort all their rows.
select {columns}
from (select a.*
      from unnest({choice}::bigint[]) member (uid),
           lateral (select * from user_actions a where a.uid = member.uid and {condition}
                    order by a.occurred_at desc, a.event_id desc limit {limit}) a
      order by a.occurred_at desc, a.event_id desc limit {limit}) a
order by a.occurred_at desc, a.event_id desc;

-- name: of_tenant
select {columns}
from (select * from user_actions a where {condition} order by a.occurred_at desc, a.event_id desc limit {limit}) a
order by a.occurred_at desc, a.event_id desc;

-- name: by_id
-- Event ids have no index here; the ledger knows where each row is. `offset 0` keeps this a look-up for each place.
select {columns}
from (select distinct * from locate_events({choice}::uuid[])) place,
     lateral (select * from user_actions a
              where a.uid = place.uid and a.occurred_at = place.occurred_at and {condition} offset 0) a
order by a.occurred_at desc, a.event_id desc limit {limit};
