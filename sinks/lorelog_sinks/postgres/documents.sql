-- name: documents
-- The first two conditions are those of a partial index.
select a.target_id, min(a.metadata ->> 'filename'), min(a.scope), min(a.occurred_at), min(a.metadata ->> 'pages'),
       min(a.metadata ->> 'passages'), count(*)
from user_actions a
where a.action_type = 'note' and starts_with(a.target_id, 'doc_') and {visible}
  and a.target_id ~ '^doc_[0-9a-f]{{20}}$'
group by a.target_id
having $2::timestamptz is null or (min(a.occurred_at), a.target_id) < ($2, $3::text)
order by 4 desc, 1 desc limit $1;

-- name: passages
select a.event_id, a.metadata ->> 'page', a.metadata ->> 'section', a.text
from user_actions a
where a.action_type = 'note' and a.target_id = $2 and a.event_id > $3 and {visible}
order by a.event_id limit $1;
