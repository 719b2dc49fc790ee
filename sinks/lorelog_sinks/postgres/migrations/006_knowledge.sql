-- All of this can be made again from user_actions, and only `extractions` needs a model for it.

create index on user_actions (uid, seq) where action_type in ('preference', 'preference_signal', 'fact');

-- A thread is one topic of one person in one scope. Each claim is kept with the state that it led to.
create table claims (
    thread uuid not null,
    occurred_at timestamptz not null,
    uid bigint not null,
    seq bigint not null,
    tenant integer not null,
    number integer not null,
    opens boolean not null,
    event_id text collate "C" not null,
    step bytea not null,  -- MessagePack
    primary key (thread, occurred_at, event_id, number)
);
create index on claims (thread, occurred_at, event_id, number) where opens;
-- Led by the tenant, this index and that of `beliefs` would lure the planner away from the thread's.
create index on claims (uid, seq);

-- Where each thread stands. `uid` is any of the person's.
create table beliefs (
    thread uuid primary key,
    uid bigint not null,
    valid_from timestamptz,  -- null while nothing is held
    valid_until timestamptz,
    tenant integer not null,
    person text collate "C" not null,
    family text collate "C" not null check (family in ('preference', 'fact')),
    scope text collate "C" not null,
    kind text collate "C",  -- this and the next two are for finding facts
    entities text[] collate "C",
    keywords text[] collate "C",
    belief bytea not null  -- MessagePack
) with (fillfactor = 70);
create index on beliefs (uid, family);

-- The newest times of each business action, which is all that habits are mined from.
create table habit_samples (
    tenant integer not null,
    uid bigint not null,
    scope text collate "C" not null,
    action_type text collate "C" not null,
    moments bigint[] not null,  -- microseconds since 1970
    primary key (tenant, uid, scope, action_type)
);

create table habits (
    tenant integer not null,
    uid bigint not null,  -- the least of the person's
    person text collate "C" not null,
    scope text collate "C" not null,
    habits bytea not null,  -- MessagePack
    primary key (tenant, uid, scope)
);

-- One row for each message that is put to the model.
create table extractions (
    uid bigint not null,
    seq bigint not null,
    occurred_at timestamptz not null,
    due_at timestamptz not null default now(),
    tenant integer not null,
    attempts integer not null default 0,
    scope text collate "C" not null,
    state text collate "C" not null default 'waiting' check (state in ('waiting', 'done', 'failed')),
    problem text,  -- why the last attempt failed, in words of our own
    model text,
    findings jsonb,  -- null if there are none
    primary key (tenant, uid, seq)
);
create index on extractions (state, due_at) where state <> 'done';

-- How far habits and extraction have followed `users`. They have caught up when `actions` is the same there.
create table derive_marks (
    uid bigint not null,
    resets bigint not null default 0,  -- raised when derived rows are dropped, which voids all work in flight
    habits_seq bigint not null default 0,
    habits_actions bigint not null default -1,
    mined_at timestamptz,
    extraction_seq bigint not null default 0,
    extraction_actions bigint not null default -1,
    tenant integer not null,
    primary key (tenant, uid)
) with (fillfactor = 70);

call protect('claims');
call protect('beliefs');
call protect('habit_samples');
call protect('habits');
call protect('extractions');
call protect('derive_marks');
