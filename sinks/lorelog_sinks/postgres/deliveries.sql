-- name: enqueue
-- Announcements name no UID or sequence number, so each run of versions is looked up by its user.
-- Whatever was erased or forgotten meanwhile is not found.
with run as (
    select t.id as tenant, r.*
    from json_to_recordset($1) r (tenant_id text, user_id text, person text, kind text, at timestamptz,
                                  first bigint, last bigint)
    join tenants t on t.name = r.tenant_id
), found as (
    select run.tenant, u.uid, c.*, null as erased, null::timestamptz as erased_at
    from run,
    lateral (select uid from users where tenant = run.tenant and external_id = run.user_id offset 0) u,
    lateral ((select seq, version, action_type as type, status, scope, action_type from user_actions
              where run.kind = 'events' and tenant = run.tenant and uid = u.uid and occurred_at = run.at
                and version between run.first and run.last)
             union all
             (select seq, version, type, null, scope, action_type from changes
              where run.kind = 'other' and tenant = run.tenant and uid = u.uid and version <= run.last
                and seq > coalesce((select seq from changes where tenant = run.tenant and uid = u.uid
                                    and version < run.first order by seq desc limit 1), 0))) c
    union all
    select tenant, null, null, last, 'memory.erased', null, null, null, person, at from run where kind = 'erasure'
), added as (
    insert into webhook_deliveries (webhook, tenant, uid, seq, version, erased, erased_at)
    select w.id, f.tenant, f.uid, f.seq, f.version, f.erased, f.erased_at
    from found f join (select * from webhooks where tenant in (select tenant from run) for key share) w using (tenant)
    where (w.types is null or f.type = any(w.types))
      and (w.statuses is null or f.status = any(w.statuses))
      and coalesce(f.scope = any(w.scopes), true) and coalesce(f.action_type = any(w.action_types), true)
    order by f.version
    on conflict do nothing returning 1
)
select pg_notify('lorelog_deliveries', '') where exists (select from added);

-- name: due
-- While one delivery of a user waits for its retry, their later ones wait behind it.
select id, uid from webhook_deliveries d
where webhook = $1 and state = 'pending' and coalesce(retry_at <= now(), true)
  and (uid is null or uid not in (select uid from webhook_deliveries
                                  where webhook = $1 and retry_at > now() and uid is not null))
order by number limit $2;

-- name: load
select d.failures, t.timezone, c.event_id, t.name, u.external_id, coalesce(d.erased, u.person) as person,
       case when d.erased is null then c.type else 'memory.erased' end as type,
       c.target_id, c.status, coalesce(d.erased_at, c.occurred_at), d.version
from webhook_deliveries d join tenants t on t.id = d.tenant
left join users u on u.tenant = d.tenant and u.uid = d.uid
left join lateral (select * from change_log where tenant = d.tenant and uid = u.uid and seq = d.seq limit 1) c on true
where d.id = $1 and d.state = 'pending' and (d.erased is not null or c.seq is not null);

-- name: drop
delete from webhook_deliveries where id = $1 and state = 'pending';

-- name: record
update webhook_deliveries
set state = $2, result = $3, failures = $4, retry_at = now() + $5::interval, attempts = attempts + 1, attempted_at = now()
where id = $1;

-- name: log
select d.number, d.id, d.state, case when d.erased is null then c.type else 'memory.erased' end, c.event_id,
       d.queued_at, d.attempts, d.attempted_at, d.retry_at, d.result
from (select * from webhook_deliveries
      where tenant = $1 and webhook = $2 and ($3::text is null or state = $3)
        and (queued_at, number) < (coalesce($5, 'infinity'::timestamptz), coalesce($6, 0::bigint))
      order by queued_at desc, number desc limit $4) d
left join lateral (select * from change_log where tenant = d.tenant and uid = d.uid and seq = d.seq limit 1) c on true
order by d.queued_at desc, d.number desc;

-- name: requeue
with queued as (
    update webhook_deliveries set state = 'pending', failures = 0, retry_at = null, queued_at = now()
    where tenant = $1 and webhook = $2 and (id = $3 or $3 is null and state = 'failed') returning 1
)
select count, pg_notify('lorelog_deliveries', '') from (select count(*) from queued) counted;

-- name: expire
with expired as (
    update webhook_deliveries set state = 'failed', retry_at = null, result = coalesce(result, 'its turn never came')
    where id in (select id from webhook_deliveries
                 where webhook = $1 and state = 'pending' and queued_at < now() - $2::interval limit $3)
    returning 1
)
select count(*) from expired;

-- name: prune
with pruned as (
    delete from webhook_deliveries
    where id in (select id from webhook_deliveries
                 where webhook = $1 and state <> 'pending' and queued_at < now() - $2::interval limit $3)
    returning 1
)
select count(*) from pruned;
