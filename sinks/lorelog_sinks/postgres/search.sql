-- name: state
select uid, seq, actions,
       (select string_agg(int8send(seq), '') from pending
        where pending.tenant = $1 and pending.uid = users.uid and stage = 'index'),
       (select epoch from installation),
       generation, state, store, model, fingerprint, dimensions
from users left join vector_indexes on state = 'active'
where tenant = $1 and uid = any($2::bigint[]);

-- name: changes_since
select count(*) from changes where tenant = $1 and uid = $2 and seq > $3;

-- name: entries
select max(seq), count(*), string_agg(facts, ''), string_agg(terms, '')
from (select seq, facts, terms from search_terms where tenant = $1 and uid = $2 and seq > $3 order by seq limit $4) page;

-- name: without_entry
select uid, seq, occurred_at from pending
where tenant = $1 and uid = $2 and stage = 'index' and seq > $3
  and (select true from search_terms entry where entry.tenant = $1 and entry.uid = $2 and entry.seq = pending.seq) is null
order by seq;

-- name: matching
select uid, string_agg(int8send(seq), '') from user_actions a where {condition} group by uid;

-- name: rows
-- Asking for an order keeps the planner off the index on time, where thousands of rows may share one moment.
select {columns}, a.uid, a.seq
from unnest({places}) place (uid, seq, occurred_at),
     lateral (select * from user_actions a
              where a.uid = place.uid and a.seq between place.seq and place.seq and a.occurred_at = place.occurred_at
                and searchable and {condition}
              order by a.seq limit 1) a;
