-- name: prepare
-- The planner cannot know how many ends are unpaired, and a loop over them would be quadratic.
set local enable_nestloop = off;

-- name: durations
-- An end is paired with the step just before it on its target, if that is a start. At one instant starts come first.
-- Most pairs lie within the period and are found by one sort; only the rest need the targets' index, in one pass.
-- `is true` keeps that pass off the index of UIDs, which would lead through a person's whole history.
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
), unpaired as materialized (
    select target_id, at, value from neighbours where counts and began is null
), earlier as materialized (
    select a.target_id, a.occurred_at as at, a.event_id, {own} as own,
           ({starts}) is true as starts, ({ends}) is true as ends
    from user_actions a
    where a.target_id = any(array(select target_id from unpaired)) and ({visible}) is true
      and (({starts}) or ({ends}) and {own})
), spans as (
    select value, at, began from neighbours where counts
    union all
    (select distinct on (step.target_id) step.value, step.at, case when prior.starts then prior.at end
     from unpaired step join earlier prior using (target_id)
     where prior.at < step.at or prior.at = step.at and not prior.own
     order by step.target_id, prior.own desc, prior.at desc, prior.ends desc, prior.event_id desc)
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
