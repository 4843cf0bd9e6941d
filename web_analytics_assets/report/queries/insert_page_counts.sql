-- Both periods' views of each page, with the measures of the sessions that landed on it.
{% from "macros.sql" import sum_by_period %}
insert into breakdown_counts
with
{% if is_filtered %}
-- Materialized, or DuckDB joins the two event tables whole before it selects the sessions. A
-- secondary tracker's view is passive.
selected_records as materialized (
    select _record_id, selected_sessions.event_date >= $first as is_current
    from (select _record_id, _session_key from {{ stored("session_events") }} where event_date >= $previous_first and not is_passive)
    inner join selected_sessions using (_session_key)
    where selected_sessions.event_date between $previous_first and $last
),
{% endif %}

page_views as (
    {% if is_filtered %}
    select nullif(coalesce(other_page, url), '') as page, is_current, count(*) as views
    from (from {{ stored("parsed_records") }} where is_view and event_date >= $previous_first)
    inner join selected_records using (_record_id)
    group by all
    {% else %}
    select page, event_date >= $first as is_current, views
    from marts.daily_pages
    where event_date between $previous_first and $last
    {% endif %}
),

viewed as (
    select page as value, {{ sum_by_period(["views"]) }}
    from page_views
    where page is not null and views > 0
    group by page
)

select $period, 'viewed page', 'value', value, views, previous_views, coalesce(columns('sessions|bounces|conversions|revenue'), 0)
from viewed
left join (from breakdown_counts where period = $period and dimension = 'landing_page') as landed using (value)
