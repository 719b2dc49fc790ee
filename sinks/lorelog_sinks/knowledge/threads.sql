-- name: beliefs
select wanted.thread, belief
from unnest($2::uuid[]) with ordinality wanted (id, thread),
     lateral (select belief from beliefs where tenant = $1 and thread = wanted.id limit 1) found;

-- name: windows
select (select step from claims
        where tenant = $1 and thread = w.thread and (occurred_at, event_id, number) < (w.at, w.event_id, w.number)
        order by occurred_at desc, event_id desc, number desc limit 1),
       (select step from claims
        where tenant = $1 and thread = w.thread and (occurred_at, event_id, number) < (w.at, w.event_id, w.number)
          and opens
        order by occurred_at desc, event_id desc, number desc limit 1),
       array(select step from claims
             where tenant = $1 and thread = w.thread and (occurred_at, event_id, number) >= (w.at, w.event_id, w.number)
             order by occurred_at, event_id, number limit $6)
from unnest($2::uuid[], $3::timestamptz[], $4::text[], $5::integer[]) with ordinality w (thread, at, event_id, number, place)
order by place;

-- name: save_steps
-- A step that is only redone keeps its source, and is given 0 for it here.
insert into claims (tenant, thread, occurred_at, event_id, number, uid, seq, opens, step)
select $1, * from unnest($2::uuid[], $3::timestamptz[], $4::text[], $5::integer[], $6::bigint[], $7::bigint[],
                         $8::boolean[], $9::bytea[])
on conflict (thread, occurred_at, event_id, number) do update set opens = excluded.opens, step = excluded.step;

-- name: save_beliefs
insert into beliefs (tenant, thread, uid, person, family, scope, valid_from, valid_until, kind, entities, keywords, belief)
select $1, thread, uid, person, family, scope, valid_from, valid_until, kind,
       string_to_array(entities, e'\n'), string_to_array(keywords, e'\n'), belief
from unnest($2::uuid[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::timestamptz[], $8::timestamptz[],
            $9::text[], $10::text[], $11::text[], $12::bytea[])
     new (thread, uid, person, family, scope, valid_from, valid_until, kind, entities, keywords, belief)
on conflict (thread) do update
set valid_from = excluded.valid_from, valid_until = excluded.valid_until, kind = excluded.kind,
    entities = excluded.entities, keywords = excluded.keywords, belief = excluded.belief;
