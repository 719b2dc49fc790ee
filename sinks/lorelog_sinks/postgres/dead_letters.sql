-- name: keep
insert into dead_letters (source, partition, "offset", published_at, key, headers, record, kind, reason,
                          tenant_name, owner, event_key, business)
select $1, $2, "offset", to_timestamp(published / 1000.0), key, headers, record, kind, reason,
       tenant_name, owner, event_key, business
from unnest($3::bigint[], $4::bigint[], $5::bytea[], $6::bytea[], $7::bytea[], $8::text[], $9::text[], $10::text[],
            $11::bytea[], $12::bytea[], $13::boolean[])
     new ("offset", published, key, headers, record, kind, reason, tenant_name, owner, event_key, business)
order by "offset"
on conflict (source, partition, "offset") do update
set kind = excluded.kind, reason = excluded.reason, tenant_name = excluded.tenant_name, owner = excluded.owner,
    event_key = excluded.event_key, business = excluded.business;

-- name: list
select letter.id, topic, partition, "offset", published_at, tenant_name, kind, reason, record
from dead_letters letter join sources on sources.id = source
where letter.id > $4 and ($1::text is null or tenant_name = $1) and ($2::bigint[] is null or letter.id = any($2))
  and ($3::text is null or kind = $3)
order by letter.id limit $5;

-- name: select
select id, source, partition, coalesce(octet_length(record), 0) as size
from dead_letters
where id > $4 and ($1::text is null or tenant_name = $1) and ($2::bigint[] is null or id = any($2))
  and ($3::text is null or kind = $3)
order by id limit $5;

-- name: records
select id, "offset", (extract(epoch from published_at) * 1000)::bigint, key, record, headers
from dead_letters where id = any($1::bigint[]) order by "offset";

-- name: lock
select count(*) from (select from dead_letters where id = any($1::bigint[]) order by id for update) locked;

-- name: discard
with gone as (delete from dead_letters where id = any($1::bigint[]) returning id) select count(*) from gone;
