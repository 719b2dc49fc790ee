-- name: columns
a.event_id, (select external_id from users where users.tenant = a.tenant and users.uid = a.uid) as user_id,
a.action_type, a.occurred_at, a.target_id, a.status, a.amount, a.currency, a.text, a.session_id, a.scope, a.metadata

-- name: of_person
select {columns} from ({newest}) a order by a.occurred_at desc, a.event_id desc;

-- name: of_tenant
-- No index orders a whole tenant, because ingest would pay for it. So months are read, newest first, until there is enough.
select {columns}
from (select a.*
      from generate_series(date_trunc('month', now() + interval '1 day'), 'epoch', interval '-1 month') month,
           lateral (select * from user_actions a
                    where a.occurred_at >= month and a.occurred_at < month + interval '1 month' and {condition}
                    order by a.occurred_at desc, a.event_id desc limit {limit}) a
      limit {limit}) a
order by a.occurred_at desc, a.event_id desc;

-- name: by_id
-- Event ids have no index here; the ledger knows where each row is. `offset 0` keeps this a look-up for each place.
select {columns}
from (select distinct * from locate_events({choice}::uuid[])) place,
     lateral (select * from user_actions a
              where a.uid = place.uid and a.occurred_at = place.occurred_at and {condition} offset 0) a
order by a.occurred_at desc, a.event_id desc limit {limit};

-- name: by_target
select {columns}
from (select * from user_actions a where a.target_id = any({choice}::text[]) and ({condition}) is true
      order by a.occurred_at desc, a.event_id desc limit {limit}) a
order by a.occurred_at desc, a.event_id desc;
