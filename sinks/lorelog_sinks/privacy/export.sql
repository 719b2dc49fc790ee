-- name: members
select external_id, uid, seq from users where tenant = $1 and person = $2 order by external_id;

-- name: events
-- At least one event, and further ones up to 4 MB.
select seq, event_id, action_type, occurred_at as timestamp, target_id, status, amount, currency, text, session_id,
       scope, metadata
from (select *, sum(coalesce(octet_length(text), 0) + coalesce(octet_length(metadata::text), 0))
                over (order by seq rows between unbounded preceding and 1 preceding) as before
      from (select * from user_actions a where tenant = $1 and uid = $2 and seq <= $3 and seq > $4 and {visible}
            order by seq limit 1000) page) counted
where coalesce(before, 0) < 4000000 order by seq;

-- name: requests
select id::text as trace_id, at as timestamp, query
from traces
where tenant = $1 and uid = $2 and query is not null and ($3::timestamptz is null or (at, id) > ($3, $4::text::uuid))
  and ($5::text[] is null or scopes <@ $5) and ($6::text[] is null or action_types <@ $6)
order by at, id limit 200;
