-- What the peers write: the same fields, found by id, by user and time, and by target.
create table peer_actions (
    tenant_id text collate "C",
    event_id text collate "C",
    user_id text collate "C",
    action_type text,
    "timestamp" timestamptz,
    target_id text collate "C",
    status text,
    amount numeric,
    text text,
    metadata jsonb,
    primary key (tenant_id, event_id)
);
create index on peer_actions (tenant_id, user_id, "timestamp");
create index on peer_actions (target_id, tenant_id);
