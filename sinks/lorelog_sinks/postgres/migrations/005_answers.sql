create index on user_actions (uid, occurred_at) where action_type = 'profile';
create index on user_actions (uid, scope, occurred_at) where action_type in ('message', 'note');
create index on user_actions (uid, target_id) where action_type = 'note' and starts_with(target_id, 'doc_');

-- Memories appear only as references, which are looked up when the trace is read.
create table traces (
    id uuid primary key,
    uid bigint not null,
    at timestamptz not null,
    tenant integer not null,
    scopes text[],  -- with action_types, what the recall could see; null: all
    action_types text[],
    query text,  -- cleared when the person forgets anything, which it might repeat
    steps jsonb compression lz4 not null,
    -- A trace that is written during an erasure either fails, or goes with the user.
    foreign key (tenant, uid) references users on delete cascade
);
create index on traces (tenant, uid, at);
create index on traces (at);
call protect('traces');

create table analysts (
    role name primary key,
    tenant integer not null references tenants on delete cascade,
    scopes text[]  -- null: all
);
call protect('analysts');

-- It reads with its owner's rights. The barrier keeps an analyst's own conditions away from other tenants' rows.
create view analyst_actions with (security_barrier) as
select a.event_id, t.name as tenant_id, u.external_id as user_id, u.person, a.action_type, a.occurred_at,
       a.occurred_at at time zone t.timezone as local_time, a.target_id, a.status, a.amount, a.currency, a.text,
       a.session_id, a.scope, coalesce(a.metadata, '{}') as metadata
from analysts bound
join tenants t on t.id = bound.tenant
join users u on u.tenant = bound.tenant
join user_actions a on a.tenant = u.tenant and a.uid = u.uid
where bound.role = current_user and (bound.scopes is null or a.scope = any(bound.scopes));
