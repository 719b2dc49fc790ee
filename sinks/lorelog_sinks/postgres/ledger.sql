-- name: digests
select uuid_send(key), case when was_personal then '' else int8send(digest) end
from unnest($1::uuid[], $2::integer[]) wanted (key, tenant)
cross join lateral (select digest, was_personal from ledger
                    where ledger.key = wanted.key and ledger.tenant = wanted.tenant offset 0) found;

-- name: entries
select uuid_send(key), digest is null, uid, occurred_at, topic, partition, "offset"
from ledger join sources on sources.id = source
where key = any($2::uuid[]) and tenant = $1;
