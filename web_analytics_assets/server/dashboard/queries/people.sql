-- The people with a selected session, with the measures of those sessions.
select
    resolved_id as label,
    resolved_id as person,
    count(*) as sessions,
    sum(page_views) as page_views,
    sum(conversions) as conversions,
    sum(revenue) as revenue
{% include "sessions.include.sql" +%}
    and contains(lower(resolved_id), lower($search))
group by resolved_id
order by {{ sort_key | identifier }} {{ "desc" if is_descending }}, sessions desc, label
limit $limit
