/*
description: Each user-defined dimension has a value in at least one event.
severity: warn
*/
select
    dimension,
    'No event has a value for the dimension ' || dimension || '. `inspect` lists a file''s properties' as advice
from (
    select cast(null as text) as dimension
    {% for name in dimensions %}
    union all
    select '{{ name }}'
    where
        not exists (select 1 from intermediate.session_traits where _d_{{ name }} is not null)
        and not exists (select 1 from intermediate.account_events where _d_{{ name }} is not null)
    {% endfor %}
) as empty_dimensions
where dimension is not null
