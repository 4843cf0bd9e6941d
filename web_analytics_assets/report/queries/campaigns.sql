-- Each campaign's spend, and its credit under an attribution model. Names match in any letter case.
{% from "macros.sql" import sum_by_period %}
with measures as (
    {% if is_filtered %}
    select
        is_current, source, campaign, 0 as spend, 0 as sessions, if(is_conversion, weight, 0) as conversions,
        coalesce(credits.revenue, 0) as revenue
    from {{ stored("gold.order_attribution") }} as credits
    inner join (
        {% include "orders.include.sql" +%}
    ) as period_orders using (_order_record_id)
    where model = $model
    {% else %}
    select event_date >= $first as is_current, source, campaign, 0 as spend, 0 as sessions, conversions, revenue
    from marts.attribution
    where event_date between $previous_first and $last and model = $model
    union all
    select event_date >= $first, source, campaign, spend, sessions, 0, 0
    from marts.campaign_performance
    where event_date between $previous_first and $last
    {% endif %}
),

totals as (
    select
        coalesce(source, '') as source,
        lower(coalesce(campaign, '')) as name,
        bool_or(measures.spend is null) as is_rate_missing,
        {{ sum_by_period(["spend", "sessions", "conversions", "revenue"]) }}
    from measures
    group by 1, 2
    having name <> '' or bool_or(measures.spend is distinct from 0)
),

-- A filter takes the sessions' own spellings.
spellings as (
    select lower(value) as name, list(distinct value order by value) as spellings
    from marts.daily_breakdown
    where dimension = 'campaign'
    group by name
),

campaigns as (
    select totals.*, coalesce(spellings, [name]) as spellings from totals left join spellings using (name)
)

select * replace (if(is_rate_missing, null, spend) as spend)
from campaigns
{% if not is_filtered %}
semi join (
    from (select source, name, unnest(spellings) as campaign from campaigns) where {{ condition }}
) as matches using (source, name)
{% endif %}
order by campaigns.spend desc, revenue desc, sessions desc, name, source
limit $limit
