create table api_keys (
    id text collate "C" primary key,
    tenant integer not null references tenants on delete cascade,
    digest bytea not null unique,  -- SHA-256; a key is 256 random bits, so a slow hash would add nothing
    name text,
    role text not null check (role in ('admin', 'agent', 'approver', 'producer')),
    scopes text[],  -- null: all
    created_at timestamptz not null default clock_timestamp(),
    revoked_at timestamptz
);
create index on api_keys (tenant, created_at, id);
call protect('api_keys');

create table oidc_providers (
    id text collate "C" not null unique,  -- new with each change, which ends what the former settings let in
    tenant integer primary key references tenants on delete cascade,
    issuer text collate "C" not null,
    audience text collate "C" not null,
    options jsonb not null,
    unique (issuer, audience)  -- a token names one tenant
);
call protect('oidc_providers');

create table memory_audit_log (
    id bigint generated always as identity,
    at timestamptz not null,
    actor bigint,  -- the UID of the user who asked
    tenant integer not null,
    count integer,
    allowed boolean not null,
    credential text collate "C" not null,
    roles text[] not null,
    action text collate "C" not null,
    item text collate "C",  -- an id of our own making, such as a key's
    uids bigint[] not null,  -- whose memory
    event_keys uuid[]  -- ledger keys, which stand for users who had no UID yet
) partition by range (at);
create index on memory_audit_log (tenant, at, id);
call protect('memory_audit_log');
revoke update, delete on memory_audit_log from :writer;

create function ensure_audit_month(moment timestamptz) returns void language plpgsql security definer
set search_path from current set timezone = 'UTC' as $$
declare
    first timestamptz := date_trunc('month', moment);
    name text := 'memory_audit_log_' || to_char(first, 'YYYY_MM');
begin
    if to_regclass(name) is not null then
        return;
    end if;
    perform pg_advisory_xact_lock(7601, 1);
    if not exists (select from pg_tables where schemaname = current_schema() and tablename = name) then
        execute format('create table %I (like memory_audit_log)', name);
        execute format('alter table memory_audit_log attach partition %I for values from (%L) to (%L)',
                       name, first, first + interval '1 month');
    end if;
end $$;
revoke all on function ensure_audit_month from public;
grant execute on function ensure_audit_month to :writer;

-- The reader's one window on the ledger: where its own tenant's events are.
create function locate_events(keys uuid[]) returns table (uid bigint, occurred_at timestamptz)
language sql stable strict security definer rows 1 set search_path from current as $$
    select uid, occurred_at from ledger where key = any(keys) and tenant = current_tenant() and uid is not null
$$;
revoke all on function locate_events from public;
grant execute on function locate_events to :reader;

grant select (id, topic) on sources to :reader;  -- Dead letters are listed with their topic.
