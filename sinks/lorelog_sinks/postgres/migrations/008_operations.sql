-- A row is written in the transaction that drops the month, so each missing month is accounted for.
create table audit_archives (
    file text collate "C" primary key,
    month date not null,
    records bigint not null,
    bytes bigint not null,
    sha256 text not null,
    archived_at timestamptz not null default now()
);
grant select on audit_archives to :writer;
