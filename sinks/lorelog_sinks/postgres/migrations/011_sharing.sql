-- Tenants take turns with the model, so each needs its own oldest message.
drop index extractions_state_due_at_idx;
create index on extractions (state, tenant, due_at) where state <> 'done';

-- Users and agents may not write an event whose id begins with one of these.
alter table tenants add column reserved_prefixes text[] not null default '{business:}';
