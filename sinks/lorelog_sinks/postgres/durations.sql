-- name: durations
-- An end is paired with the step just before it on its target, if that is a start. At one instant starts come first.
-- Most pairs lie within the period and are found by one sort; only the rest need a look-up.
with steps as (
    select a.target_id, a.occurred_at as at, a.event_id, {value} as value,
           ({starts}) is true as starts, ({ends}) is true as ends, ({wanted}) is true as wanted
    from user_actions a
    where {own} and {within} and a.target_id is not null and (({starts}) or ({ends}))
), neighbours as (
    select target_id, at, value, ends and wanted as counts,
           lag(case when starts then at else 'infinity' end)
               over (partition by target_id order by at, ends, event_id rows unbounded preceding) as began
    from steps
), spans as materialized (
    select value, at, coalesce(began, (
        select case when ({starts}) then a.occurred_at else 'infinity' end
        from user_actions a
        where a.target_id = step.target_id and a.occurred_at <= step.at and {visible}
          and case when {own} then a.occurred_at < step.at and (({starts}) or ({ends})) else ({starts}) end
        order by {own} desc, a.occurred_at desc, ({ends}) is true desc, a.event_id desc limit 1
    )) as began
    from neighbours step where counts
), groups as (
    select value, count(*), date_part('epoch', sum(at - began)) / count(*) as avg, min(seconds), max(seconds),
           percentile_cont(array[0.5, 0.95]) within group (order by seconds) as marks
    from spans, lateral (select date_part('epoch', at - began) as seconds) span
    where began <= at group by value
)
select * from (
    select named.*, coalesce('a' || key, 'b') collate "C" as key_place
    from (select {key} as key, g.count, g.avg, g.min, g.max, g.marks, (sum(g.count) over ())::bigint as in_all,
                 g.avg - lag(g.avg) over (order by g.value) as change
          from groups g) named
) placed
where key_place > {after_key}::text
order by key_place limit {limit};
