-- The headline measures of every day in a range, also of a day with no events.
with days as (
    select cast(unnest(generate_series($first, $last, interval 1 day)) as date) as event_date
),

traffic as (
    {% include "traffic.include.sql" +%}
),

daily_people as (
    {% if is_filtered %}
    select event_date, count(distinct person_hash) as people from selected_sessions group by event_date
    {% else %}
    select event_date, active_people as people, new_people, renewed_people from marts.daily_user_lifecycle
    {% endif %}
)

select event_date as day, coalesce(columns(* exclude (event_date)), 0)
from days
left join traffic using (event_date)
left join daily_people using (event_date)
order by event_date
