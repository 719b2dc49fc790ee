-- name: beliefs
-- The most keywords first, and then the newest. A null leaves its condition out.
select belief
from beliefs
where tenant = $1 and uid = any($2::bigint[]) and person = $3 and family = $4
  and ($5::text[] is null or scope = any($5)) and valid_from is not null and (valid_until is null or valid_until > $6)
  and ($7::text is null or kind = $7) and ($8::text[] is null or entities && $8) and ($9::text[] is null or keywords && $9)
order by case when $9 is not null then (select count(*) from unnest(keywords) word where word = any($9)) end desc,
         valid_from desc, thread
limit $10;

-- name: habits
select habits from habits where tenant = $1 and uid = any($2::bigint[]) and person = $3 order by scope;
