-- The keyword index: one packed entry for each searchable event that no longer waits in `pending`. Terms are hashed.
-- A search reads all of a person's entries once, and then keeps them in memory; GIN is not used under row security.
create table search_terms (
    uid bigint not null,
    seq bigint not null,
    tenant integer not null,
    facts bytea not null,
    terms bytea not null,
    primary key (tenant, uid, seq)
);
alter table search_terms alter terms set storage external;  -- Hashes do not compress.
call protect('search_terms');
