-- name: queue
insert into pending (stage, tenant, uid, seq, occurred_at)
select * from unnest($1::text[], $2::integer[], $3::bigint[], $4::bigint[], $5::timestamptz[]);
