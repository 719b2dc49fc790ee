-- What a restore must not undo. Sent entries stay: one in the topic that is not here shows that time went back.
create table journal (
    number bigint generated always as identity primary key,
    id uuid not null unique default gen_random_uuid(),
    entry bytea not null,
    sent boolean not null default false,
    waits_for bytea  -- the keyed hash of a tenant that was created after the backup
);
create index on journal (number) where not sent;
create index on journal (waits_for) where waits_for is not null;

-- Differs in any copy that pg_restore or a template made.
create function database_place() returns text language sql stable set search_path from current as $$
    select format('%s/%s', oid, to_regclass('installation')::oid) from pg_database where datname = current_database()
$$;

create table journal_position (
    only_row boolean primary key default true check (only_row),
    topic_id bytea,
    next bigint not null default 0,  -- all entries before this offset are applied
    place text not null default database_place(),  -- where, and under which server process, that was last checked
    started timestamptz not null default pg_postmaster_start_time(),
    marked_at timestamptz not null default now(),
    stale_vectors boolean not null default false
);
insert into journal_position default values;

-- Every restore either makes a copy or starts the server anew.
create function journal_checked() returns boolean language sql stable security definer
set search_path from current as $$
    select place = database_place() and started = pg_postmaster_start_time() from journal_position
$$;

-- Whether this is no copy, and still has that entry. Null stands for an empty journal.
create function journal_reaches(uuid) returns boolean language sql stable security definer
set search_path from current as $$
    select place = database_place() and ($1 is null or exists (select from journal where id = $1)) from journal_position
$$;
revoke all on function journal_reaches from public;
grant execute on function journal_reaches to :writer, :reader;

-- Linked ids that a restored database has not met yet. The journal knows them by their hashes alone.
create table awaited_ids (
    owner bytea primary key,
    length integer not null,
    tenant_hash bytea not null,
    person text collate "C" not null
);
create index on awaited_ids (person);

-- Users that have yet to be compared with those hashes.
create table newcomers (
    tenant integer not null,
    uid bigint not null,
    primary key (tenant, uid)
);

create function note_newcomers() returns trigger language plpgsql set search_path from current as $$
begin
    if exists (select from awaited_ids) then
        insert into newcomers select tenant, uid from added;
    end if;
    return null;
end $$;
create trigger note_newcomers after insert on users referencing new table as added
for each statement execute function note_newcomers();

-- A job while it runs, and its receipt afterwards. It never holds an external id.
create table erasures (
    number integer generated always as identity primary key,
    id text collate "C" not null unique,
    tenant integer not null,
    tenant_name text collate "C",  -- until the last sweep
    kind text not null check (kind in ('person', 'tenant', 'memories', 'expiry')),
    requested_at timestamptz not null,
    finished_at timestamptz,
    due_at timestamptz,  -- of the next attempt or of the last sweep; null when nothing is left
    pending text[] not null,
    identities integer not null,
    events bigint not null,
    dead_letters bigint not null default 0,
    last_letter bigint not null,  -- later dead letters may belong to a new memory
    last_change bigint not null,  -- the outbox row that must have left
    targets bytea not null  -- UIDs, sequence numbers and keyed hashes, as MessagePack
);
create index on erasures (due_at) where due_at is not null;
create index on erasures (tenant, number);
create index on erasures (requested_at) where kind in ('person', 'tenant');

-- A record without an owner may be published before an erasure, and reach ingest after it.
alter table dead_letters add column screened boolean not null default false;
create index on dead_letters (id) where owner is null and not screened;

-- Users choose the ids of their own events. Removing one must not take along a business action with the same id.
alter table ledger add column was_personal boolean not null default false;  -- set when the digest is cleared
alter table dead_letters add column business boolean not null default false;

create table retention (
    tenant integer primary key references tenants on delete cascade,
    days integer not null check (days > 0),
    action_types text[],  -- null: all
    due_at timestamptz not null default now()
);

call protect('newcomers');
call protect('erasures');
call protect('retention');
grant select, insert, update on journal to :writer;
grant select, update on journal_position to :writer;
grant select, insert, update, delete on awaited_ids to :writer;
