/*
description: >
  What each row of `session_days` tells about its person: the last non-null country and dimension
  values, with their times, and any sign of earlier visits.
grain: [_session_key, event_date, user_id]
time_column: event_date
scope: [_session_key]
unfiltered_inputs: [intermediate.events]
implied_by:
  intermediate.events: intermediate.session_events
*/
with event_traits as (
    select
        _record_id,
        {% for name in dimensions %}_p_{{ name }} as _d_{{ name }},
        {% endfor %}
        case when not is_passive then country end as country,
        case when first_visit_date is not null then tracker end as dating_tracker,
        first_visit_date,
        first_visit_tags,
        device_session_number,
        is_secondary_visit
    from intermediate.events
    where
        coalesce(country, first_visit_tags{% for name in dimensions %}, _d_{{ name }}{% endfor %}) is not null
        or first_visit_date is not null
        or device_session_number is not null
        or is_secondary_visit
)

select
    _session_key,
    _device_key,
    event_date,
    user_id,
    {% for name in dimensions %}
    (max({'time': event_ts, 'value': _d_{{ name }}}) filter (where _d_{{ name }} is not null)).value as _d_{{ name }},
    max(case when _d_{{ name }} is not null then event_ts end) as _at_{{ name }},
    {% endfor %}
    (max({'time': event_ts, 'value': country}) filter (where country is not null)).value as country,
    max(case when country is not null then event_ts end) as country_at,
    min(dating_tracker) as tracker,  -- The one that gives `first_visit_date`.
    min(first_visit_date) as first_visit_date,
    min(first_visit_tags) as first_visit_tags,
    min(device_session_number) as device_session_number,
    bool_or(is_secondary_visit) as has_secondary_visit,
    bool_or(is_secondary_visit) or count(first_visit_date) + count(first_visit_tags) + count(device_session_number) > 0
        as has_history
from event_traits
inner join intermediate.session_events using (_record_id)
group by _session_key, _device_key, event_date, user_id
