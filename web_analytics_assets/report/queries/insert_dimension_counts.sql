-- Both periods' sessions by each of `dimensions`. The mart has orders with no session under the
-- unknown value, whose conversion rate they would inflate, so they move to a row of their own.
{% from "macros.sql" import sum_by_period %}
insert into breakdown_counts
{% if is_filtered %}
with selected as (
    select
        {% for name in dimensions %}{{ name | identifier }} as value_{{ loop.index }}, {% endfor +%}
        session_start_date >= $first as is_current, is_engaged, conversions, revenue
    {% include "sessions.include.sql" +%}
),

-- The dimensions with few values share one grouping set, which is faster than one for each.
grouped as materialized (
    select
        {% for name in dimensions %}value_{{ loop.index }}, grouping(value_{{ loop.index }}) = 0 as has_{{ loop.index }}, {% endfor +%}
        is_current,
        count(*) as sessions,
        count_if(not is_engaged) as bounces,
        sum(conversions) as conversions,
        sum(revenue) as revenue
    from selected
    group by is_current, grouping sets (
        {% for name in dimensions %}{% if name not in small_dimensions %}(value_{{ loop.index }}), {% endif %}{% endfor +%}
        (is_current{% for name in dimensions %}{% if name in small_dimensions %}, value_{{ loop.index }}{% endif %}{% endfor %})
    )
),

counts as (
    {% for name in dimensions %}
    {{ "union all" if not loop.first }}
    select
        {{ name | literal }} as dimension, value_{{ loop.index }} as value, false as is_unassigned, is_current,
        sessions, bounces, conversions, revenue
    from grouped
    where has_{{ loop.index }}
    {% endfor %}
)
{% else %}
with totals as (
    select
        dimension, value, event_date >= $first as is_current, sum(sessions) as sessions,
        sum(sessions - engaged_sessions) as bounces, sum(conversions) as conversions, sum(revenue) as revenue
    from marts.daily_breakdown
    where event_date between $previous_first and $last and dimension in ('channel', {{ dimensions | map("literal") | join(", ") }})
    group by all
),

unassigned as (
    select dimensions.dimension, is_current, conversions, revenue
    from totals
    cross join (select distinct dimension from totals) as dimensions
    where totals.dimension = 'channel' and value = 'unassigned' and sessions = 0
),

counts as (
    select
        totals.dimension, value, false as is_unassigned, totals.is_current, sessions, bounces,
        totals.conversions - coalesce(unassigned.conversions, 0) as conversions,
        totals.revenue - coalesce(unassigned.revenue, 0) as revenue
    from totals
    left join unassigned
        on totals.dimension = unassigned.dimension and totals.is_current = unassigned.is_current and value is null
    where sessions > 0
    union all
    select dimension, null, true, is_current, 0, 0, conversions, revenue from unassigned
)
{% endif %}

select
    $period,
    dimension,
    case when is_unassigned then 'unassigned' when nullif(value, '') is null then 'unknown' else 'value' end,
    nullif(value, ''),
    {{ sum_by_period(["size", "sessions", "bounces", "conversions", "revenue"]) }}
from (select *, sessions as size from counts)
group by dimension, is_unassigned, nullif(value, '')
