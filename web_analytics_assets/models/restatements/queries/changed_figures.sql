-- The figures that differ from the published ones, on days before the published horizon.
with figures (event_date, is_published, dau, sessions, conversions, revenue) as (
    select event_date, true, dau, 0, 0, 0 from previous.marts.active_users
    union all
    select event_date, true, 0, sessions, conversions, revenue from previous.marts.channels
    union all
    select event_date, false, dau, 0, 0, 0 from marts.active_users
    union all
    select event_date, false, 0, sessions, conversions, revenue from marts.channels
),

by_metric as (
    select
        event_date,
        is_published,
        unnest(['dau', 'sessions', 'conversions', 'revenue']) as metric,
        unnest(cast([dau, sessions, conversions, revenue] as decimal(38, 6)[])) as value
    from figures
    where event_date < $published_horizon
)

select
    event_date,
    metric,
    coalesce(sum(value) filter (where is_published), 0) as old_value,
    coalesce(sum(value) filter (where not is_published), 0) as new_value
from by_metric
group by event_date, metric
having old_value <> new_value
