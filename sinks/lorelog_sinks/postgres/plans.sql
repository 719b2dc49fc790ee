-- name: walk
-- The planner reckons with an average user, and would sort all rows of one who has millions. And planning anew for
-- each call costs several times as much as the query, with years of partitions.
set local enable_sort = off; set local enable_seqscan = off; set local enable_bitmapscan = off;
set local plan_cache_mode = force_generic_plan;

-- name: freely
set local enable_sort to default; set local enable_seqscan to default; set local enable_bitmapscan to default;
set local plan_cache_mode to default;

-- name: are_quiet
select count(*) < 2000 from (select from user_actions where target_id = any($1::text[]) limit 2000) found;
