-- Of each dimension: the largest values, the leaders by revenue, and those that contributed most to
-- each metric's change, in either direction. Every row also has the dimension's totals.
with counts as materialized (
    {% if masks_ids %}{% include "masked_counts.include.sql" +%}{% else %}from breakdown_counts{% endif +%}
),

totals as (
    select
        period,
        dimension,
        count(*) filter (kind = 'value' and size > 0) as value_count,
        sum(columns('^(.*(?:size|sessions|bounces|conversions|revenue))$')) as "total_\1"
    from counts
    group by period, dimension
),

-- Over a dimension's values, a metric's contributions add up to its change. A value contributes to
-- the bounce rate by its bounces beyond those that the previous overall rate predicts.
contributions as not materialized (
    select
        *,
        sessions - previous_sessions as sessions_contribution,
        conversions - previous_conversions as conversions_contribution,
        revenue - previous_revenue as revenue_contribution,
        (bounces - sessions * total_previous_bounces / nullif(total_previous_sessions, 0)) / nullif(total_sessions, 0)
        - (previous_bounces - previous_sessions * total_previous_bounces / nullif(total_previous_sessions, 0))
        / nullif(total_previous_sessions, 0) as bounce_rate_contribution
    from counts
    inner join totals using (period, dimension)
),

ranked as (
    select
        period,
        dimension,
        min_by(value, (-size, -previous_size, value), $top) as largest,
        min_by(value, (-revenue, -conversions, value), $leaders) filter (revenue > 0 or conversions > 0) as leaders,
        list_concat(
            {% for metric in ["sessions", "conversions", "revenue", "bounce_rate"] %}
            min_by(value, ({{ metric }}_contribution, value), 3) filter ({{ metric }}_contribution < 0),
            min_by(value, (-{{ metric }}_contribution, value), 3) filter ({{ metric }}_contribution > 0){{ "," if not loop.last }}
            {% endfor %}
        ) as movers
    from contributions
    where kind = 'value'
    group by period, dimension
)

select contributions.*, coalesce(value in leaders, false) as is_leader
from contributions
left join ranked using (period, dimension)
where kind <> 'value' or value in largest or value in leaders or value in movers
order by kind desc, size desc, previous_size desc, value
