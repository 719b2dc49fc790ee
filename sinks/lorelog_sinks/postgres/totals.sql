-- name: totals
-- The least and the greatest are written with the sum's places, or 10 and 10.00 would win by order of arrival.
select * from (
    select named.*, coalesce('a' || key, 'b') collate "C" as key_place, coalesce(currency, '~') as currency_place
    from (
        select {key} as key, g.currency, g.count, g.amounts, g.sum, round(g.min, scale(g.sum)) as min,
               round(g.max, scale(g.sum)) as max, (sum(g.count) over ())::bigint as in_all
        from (select {value} as value, a.currency, count(*), count(a.amount) as amounts, sum(a.amount),
                     min(a.amount), max(a.amount)
              from ({chosen}) a group by 1, 2) g
    ) named
) placed
where (key_place, currency_place) > ({after_key}::text, {after_currency}::text)
order by key_place, currency_place limit {limit};

-- name: all
select * from user_actions a where {condition} {newest}

-- name: by_id
select a.* from (select distinct * from locate_events({choice}::uuid[])) place,
                lateral (select * from user_actions a
                         where a.uid = place.uid and a.occurred_at = place.occurred_at and {condition} offset 0) a
{newest}
