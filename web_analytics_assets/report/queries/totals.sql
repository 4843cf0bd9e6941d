-- A period's headline measures. With no filter, a person counts once, on their first day in it.
with traffic as (
    {% include "traffic.include.sql" +%}
)

select
    (
        {% if is_filtered %}
        select count(distinct person_hash) from selected_sessions where event_date between $first and $last
        {% else %}
        select count(*)
        from {{ stored("person_days") }}
        where event_date between $first and $last and coalesce(previous_visit_date < $first, true)
        {% endif %}
    ) as people,
    coalesce(sum(columns(* exclude (event_date))), 0)
from traffic
