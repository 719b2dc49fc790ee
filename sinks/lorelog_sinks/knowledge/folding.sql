-- name: tenants
select id, name, timezone, currency, queued_at
from tenants, lateral (select queued_at from pending where stage = 'derive' and tenant = tenants.id order by queued_at limit 1) oldest;

-- name: oldest
select ctid, uid, seq, occurred_at from pending where stage = 'derive' and tenant = $1 order by queued_at limit $2;

-- name: done
-- The place of a row that was deleted meanwhile may hold another by now.
delete from pending
where ctid = any($1::tid[])
  and (stage = 'derive' and (uid, seq) in (select * from unnest($2::bigint[], $3::bigint[]))) is true;
