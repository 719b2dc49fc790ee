-- name: pgvector
select extversion from pg_extension where extname = 'vector';

-- name: is_locked
select exists (select from pg_locks join pg_database on pg_database.oid = database
               where datname = current_database() and locktype = 'advisory' and classid::bigint = $1);

-- name: indexed
-- A crash loses the newest vectors, and a store that was emptied lacks the oldest.
select uid, seq
from (select uid from users
      where tenant = $1 and exists (select from search_terms where tenant = $1 and uid = users.uid)
      order by random() limit $2) chosen,
     lateral ((select seq from search_terms where tenant = $1 and uid = chosen.uid order by seq limit 3)
              union
              (select seq from search_terms where tenant = $1 and uid = chosen.uid order by seq desc limit 7)) ends;

-- name: recheck
select (select count(*) from search_terms
        where tenant = $1 and (uid, seq) in (select * from unnest($2::bigint[], $3::bigint[]))),
       (select count(*) from search_terms where tenant = $1)
           + (select count(*) from pending where tenant = $1 and stage = 'index'),
       exists (select from erasures where tenant = $1 and finished_at is null);
