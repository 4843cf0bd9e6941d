-- The additive headline measures of each day in a range.
{% if is_filtered %}
select
    event_date, count(*) as sessions, count_if(not is_engaged) as bounces,
    sum(conversions) as conversions, sum(revenue) as revenue
from selected_sessions
where event_date between $first and $last
{% else %}
select
    event_date, sum(sessions) as sessions, sum(sessions - engaged_sessions) as bounces,
    sum(conversions) as conversions, sum(revenue) as revenue
from marts.daily_breakdown
where dimension = 'channel' and event_date between $first and $last
{% endif %}
group by event_date
