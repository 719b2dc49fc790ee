-- :writer and :reader stand for the roles in the configured URLs.

create table installation (
    only_row boolean primary key default true check (only_row),
    name text not null default left(gen_random_uuid()::text, 8),  -- keeps installations apart in a shared vector store
    hash_key bytea not null default uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()),
    revision bigint not null default 0,  -- raised to make ingest workers drop what they have cached
    epoch bigint not null default 0  -- raised by a restore, so that devices resync
);
insert into installation default values;

create table tenants (
    id integer generated always as identity primary key,
    name text collate "C" not null unique,
    timezone text not null,
    currency text,
    created_at timestamptz not null default now()
);

create function new_person() returns text language sql volatile
return 'p_' || replace(gen_random_uuid()::text, '-', '');

-- One row for each external id. Linked rows share `person` and `version`. Whenever a person gains or loses a row,
-- all rows involved get a new `person`, so a handle always means the same set of rows and can be cached.
create table users (
    tenant integer not null,
    uid bigint not null default uuid_hash_extended(gen_random_uuid(), 0) & 9223372036854775807,
    seq bigint not null default 0,  -- the last number given to a row of user_actions or changes
    version bigint not null default 0,
    actions bigint not null default 0,  -- rows now in user_actions; whoever deletes one lowers it
    external_id text collate "C" not null,
    person text collate "C" not null default new_person(),
    primary key (tenant, uid),
    unique (external_id, tenant)
) with (fillfactor = 40);  -- room for heap-only updates
-- Only the key leads with the tenant, or a plan made while the table was tiny might walk a whole tenant.
create index on users (person, tenant);

-- One pass both locks and counts, and returns the counters as they were. The settings, and the `||` that rules out
-- another index, make it find each row by its key in the order given, which is then the order of locking.
create function advance_users(integer[], bigint[], text[], integer[], integer[], integer[])
returns table (uid bigint, seq bigint, version bigint) language sql
set enable_hashjoin = off set enable_mergejoin = off set enable_seqscan = off as $$
    update users
    set seq = users.seq + step.numbers, actions = users.actions + step.actions, version = users.version + step.changes
    from unnest($1, $2, $3, $4, $5, $6) step (tenant, uid, person, numbers, actions, changes)
    where users.tenant = step.tenant and users.uid = step.uid and users.person || '' = step.person
    returning users.uid, users.seq - step.numbers, users.version - step.changes
$$;

create table user_actions (
    uid bigint not null,
    seq bigint not null,
    version bigint not null,
    occurred_at timestamptz not null,
    tenant integer not null,
    searchable boolean not null,
    event_id text collate "C" not null,
    action_type text collate "C" not null,
    target_id text collate "C",
    status text collate "C",
    amount numeric,
    currency text collate "C",
    text text,
    session_id text collate "C",
    scope text collate "C" not null,
    metadata jsonb  -- null when empty
) partition by range (occurred_at);
create index on user_actions (uid, occurred_at);
create index on user_actions (uid, seq);
create index on user_actions (target_id, tenant) where target_id is not null;
create index on user_actions (uid, seq) where searchable;

-- Attaching, unlike `create table ... partition of`, does not block readers.
create function ensure_month(month date) returns text language plpgsql security definer
set search_path from current set timezone = 'UTC' as $$
declare
    first timestamptz := date_trunc('month', month::timestamptz);
    name text := 'user_actions_' || to_char(first, 'YYYY_MM');
begin
    perform pg_advisory_xact_lock(7601, 0);
    if not exists (select from pg_tables where schemaname = current_schema() and tablename = name) then
        execute format('create table %I (like user_actions)', name);
        execute format('alter table user_actions attach partition %I for values from (%L) to (%L)',
                       name, first, first + interval '1 month');
        execute format($grant$grant insert on %I to :writer$grant$, name);
    end if;
    return name;
end $$;
revoke all on function ensure_month from public;
grant execute on function ensure_month to :writer;

-- With the rows of user_actions, the change log: together they hold each UID's sequence numbers.
create table changes (
    tenant integer not null,
    uid bigint not null,
    seq bigint not null,
    version bigint not null,
    occurred_at timestamptz not null,
    type text not null,
    event_id text collate "C",
    target_id text collate "C",
    scope text collate "C",  -- null: whoever may read the person may see it
    action_type text collate "C",  -- of the event concerned, for access control
    primary key (tenant, uid, seq)
);

-- A topic as Kafka knows it. One that is created anew becomes another source, so positions stay unique.
create table sources (
    id smallint generated always as identity primary key,
    topic text not null,
    topic_id bytea not null,
    retired boolean not null default false
);
create unique index on sources (topic) where not retired;

create table checkpoints (
    source smallint not null references sources,
    partition integer not null,
    next bigint not null,
    furthest bigint not null,  -- records below this have had their outcome, even if `next` was rewound
    updated_at timestamptz not null default now(),
    primary key (source, partition)
) with (fillfactor = 20);

-- Never pruned. Erasing an event keeps its key and position, and clears the rest.
create table ledger (
    key uuid not null,
    digest bigint,
    uid bigint,
    occurred_at timestamptz,
    "offset" bigint not null,
    tenant integer not null,
    partition integer not null,
    source smallint not null,
    primary key (key, tenant)
);

create table tombstones (
    owner bytea primary key,  -- the keyed hash of a user or a tenant
    erased_at timestamptz not null
);

create table dead_letters (
    id bigint generated always as identity primary key,
    source smallint not null references sources,
    partition integer not null,
    "offset" bigint not null,
    published_at timestamptz not null,
    key bytea,
    headers bytea not null,  -- MessagePack pairs
    record bytea,
    kind text not null check (kind in ('invalid', 'unknown_tenant', 'conflict')),
    reason text not null,
    tenant_name text collate "C",  -- this and the keyed hashes are null where the record does not say
    owner bytea,
    event_key bytea,
    unique (source, partition, "offset")
);
create index on dead_letters (tenant_name, id);
create index on dead_letters (owner);
create index on dead_letters (event_key);

-- Work rows are deleted when done: following a serial number would skip those that commit late.
create table outbox (
    id bigint generated always as identity primary key,
    queued_at timestamptz not null default now(),
    count integer not null,
    changes bytea compression lz4 not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

create table pending (
    uid bigint not null,
    seq bigint not null,
    occurred_at timestamptz not null,
    queued_at timestamptz not null default now(),
    tenant integer not null,
    stage text collate "C" not null,  -- who has yet to see the row: 'index', 'rebuild' or 'derive'
    primary key (tenant, uid, stage, seq)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index on pending (stage, tenant, queued_at);

-- Each holds the vectors of one model. Search uses the active one while `reindex` builds the next.
create table vector_indexes (
    generation integer generated always as identity primary key,
    state text not null check (state in ('building', 'active', 'retired')),
    store text not null,
    model text not null,
    fingerprint text not null,
    dimensions integer not null
);
create unique index on vector_indexes (state) where state <> 'retired';

-- A setting reads '' and not null once the transaction that set it has ended.
create function current_tenant() returns integer language sql stable parallel safe
return nullif(current_setting('lorelog.tenant', true), '')::integer;

-- The writer gets the whole table, and the reader the rows that pass `own`.
create procedure protect(target regclass, own text default 'tenant = (select current_tenant())')
language plpgsql as $$
begin
    execute format('alter table %s enable row level security, force row level security', target);
    execute format($sql$create policy service on %s to :writer, current_user using (true)$sql$, target);
    execute format($sql$create policy own_tenant on %s for select to :reader using (%s)$sql$, target, own);
    execute format($sql$grant select, insert, update, delete on %s to :writer$sql$, target);
    execute format($sql$grant select on %s to :reader$sql$, target);
end $$;
revoke all on procedure protect from public;

call protect('tenants', 'id = (select current_tenant())');
call protect('users');
call protect('user_actions');
call protect('changes');
call protect('pending');
call protect('dead_letters', 'tenant_name = (select name from tenants)');

-- COPY is refused under row-level security, so the ledger is closed to the reader instead.
grant select, insert, update on ledger, tombstones, sources, checkpoints to :writer;
grant select, insert, update, delete on outbox, vector_indexes to :writer;
grant select, update (revision, epoch) on installation to :writer;
grant select on migrations to :writer;
grant select on vector_indexes to :reader;
grant select (epoch) on installation to :reader;
