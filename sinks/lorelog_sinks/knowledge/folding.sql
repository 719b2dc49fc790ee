-- name: tenants
select id, name, timezone, currency
from tenants, lateral (select queued_at from pending where stage = 'derive' and tenant = tenants.id order by queued_at limit 1) oldest
order by queued_at;

-- name: oldest
select uid, seq, occurred_at from pending where stage = 'derive' and tenant = $1 order by queued_at limit $2;

-- name: done
delete from pending
where ctid = any(array(select found.ctid
                       from unnest($2::bigint[], $3::bigint[]) work (uid, seq),
                            lateral (select ctid from pending
                                     where tenant = $1 and uid = work.uid and stage = 'derive' and seq = work.seq limit 1) found));
