{#
Counts the members active in the 1, 7 and 30 days that end on each day, up to `last_day`.
`days` has a row for each member and active day, with `event_date` and `previous_visit_date`.

A member is counted on its first active day in a window, which is the day whose previous visit
precedes the window. So counts by days since the previous visit are sufficient.
#}
{% macro count_trailing_windows(days, last_day) -%}
counts_by_gap as (
    select
        event_date as active_on,
        least(coalesce(date_diff('day', previous_visit_date, event_date), 30), 30) as gap_days,
        count(*) as members
    from {{ days }}
    group by all
),

windows as (
    select *, active_on + cast(days_later as int) as event_date
    from counts_by_gap
    cross join (select unnest(range(30)) as days_later) as offsets
),

window_counts as (
    select
        event_date,
        cast(sum(if(days_later = 0, members, 0)) as bigint) as daily_count,
        cast(sum(if(days_later < 7 and days_later + gap_days >= 7, members, 0)) as bigint) as weekly_count,
        cast(sum(if(days_later + gap_days >= 30, members, 0)) as bigint) as monthly_count
    from windows
    where event_date <= ({{ last_day }})
    group by event_date
    -- An outlier long before `$first_day` must not generate a series of empty days.
    having event_date >= $first_day or min(days_later) = 0
)
{%- endmacro %}
