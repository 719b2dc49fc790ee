-- Both functions look up a few keys for each element of their input. The settings keep it so, whatever the statistics.

-- The members of each named person, unless epoch, handle and version are still as given. An unknown id has one row.
create function moved_heads(integer[], text[], bigint[], text[], bigint[])
returns table (n bigint, epoch bigint, person text, version bigint, external_id text, uid bigint, seq bigint)
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    current bigint := (select i.epoch from installation i);
begin
    return query
    select known.n, current, named.person, named.version, member.external_id, member.uid, member.seq
    from unnest($1, $2, $3, $4, $5) with ordinality known (tenant, external_id, epoch, person, version, n)
    left join lateral (select u.person, u.version from users u
                       where u.tenant = known.tenant and u.external_id = known.external_id offset 0) named on true
    left join lateral (select u.external_id, u.uid, u.seq from users u
                       where u.tenant = known.tenant and u.person = named.person offset 0) member on true
    where (current, coalesce(named.person, ''), coalesce(named.version, 0))
          <> (known.epoch, known.person, known.version);
end $$;

create view change_log with (security_invoker) as
select tenant, uid, seq, version, occurred_at, action_type as type, event_id, target_id, status, scope, action_type
from user_actions
union all
select tenant, uid, seq, version, occurred_at, type, event_id, target_id, null::text collate "C", scope, action_type
from changes;
grant select on change_log to :writer, :reader;

-- The first `most` visible changes of each span of sequence numbers.
create function read_changes(spans json, most integer)
returns table (n integer, uid bigint, seq bigint, version bigint, occurred_at timestamptz,
               type text, event_id text, target_id text, status text)
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off as $$
begin
    return query
    select s.n, s.uid, found.*
    from json_to_recordset(spans)
         s (n integer, tenant integer, uid bigint, after bigint, head bigint, scopes text[], action_types text[]),
    lateral (select c.seq, c.version, c.occurred_at, c.type, c.event_id, c.target_id, c.status from change_log c
             where c.tenant = s.tenant and c.uid = s.uid and c.seq > s.after and c.seq <= s.head
               and coalesce(c.scope = any(s.scopes), true) and coalesce(c.action_type = any(s.action_types), true)
             order by c.seq limit most) found;
end $$;

create table webhooks (
    id uuid primary key,
    tenant integer not null references tenants on delete cascade,
    name text,
    url text not null,
    format text not null check (format in ('standard', 'feishu')),
    secret text,
    types text[],  -- null: all, here and in the next three
    statuses text[],
    scopes text[],
    action_types text[],  -- what the policy let its maker read
    per_minute integer not null,
    created_at timestamptz not null default clock_timestamp(),
    paused_until timestamptz
);
create index on webhooks (tenant);
call protect('webhooks');

-- The queue and the log. A row points into the change log, and its message is made when it is sent.
create table webhook_deliveries (
    id uuid primary key default gen_random_uuid(),
    webhook uuid not null references webhooks on delete cascade,
    number bigint generated always as identity,
    uid bigint,  -- null for the notice of an erasure, which has `erased`, `erased_at` and `version`
    seq bigint,
    version bigint,
    queued_at timestamptz not null default now(),
    attempted_at timestamptz,
    retry_at timestamptz,
    erased_at timestamptz,
    tenant integer not null,
    attempts integer not null default 0,
    failures integer not null default 0,  -- since it was last queued
    state text not null default 'pending' check (state in ('pending', 'delivered', 'failed')),
    erased text,  -- a handle, which no longer leads to anyone
    result text,  -- in our own words
    unique (tenant, uid, seq, webhook)
) with (autovacuum_vacuum_scale_factor = 0.02);
create unique index on webhook_deliveries (webhook, erased, version) where erased is not null;
create index on webhook_deliveries (webhook, queued_at, number);
create index on webhook_deliveries (webhook, number) where state = 'pending';
create index on webhook_deliveries (webhook, retry_at) where retry_at is not null;
call protect('webhook_deliveries');
