/*
layer: gold
kind: view
description: Every event with its session and its identity under each method. None is ever null.
grain: [event_id]
*/
-- One chain of left joins, so that the wide event rows are the probe side, and a filter on the day
-- or the person is pushed down to every table.
select
    events.event_id,  -- As in events_parsed.
    events.event_ts,  -- When it happened, in UTC.
    events.event_date,  -- The day in the reporting zone.
    events.device_id,  -- The device.
    events.user_id,  -- The signed-in user, if any.
    coalesce('u:' || events.user_id, 'd:' || events.device_id) as amplitude_id,  -- The event's own user, else its device.
    events.event_name,  -- What happened.
    events.platform,  -- Null where unknown.
    events.url,  -- The page or route.
    events.referrer,  -- The referring URL.
    events.revenue,  -- As sent, and negative for a refund. Sum `gold.orders`.
    sessions.session_id,  -- Its row in sessions.
    coalesce('u:' || by_session.user_id, 'd:' || events.device_id) as forward_only_amplitude_id,  -- The session's last signed-in user, else the device.
    coalesce('u:' || by_backward_fill.user_id, 'd:' || events.device_id) as backward_fill_amplitude_id,  -- The device's most frequent user, else the device.
    coalesce('u:' || by_component.user_id, 'd:' || events.device_id) as connected_components_amplitude_id,  -- The smallest user linked to the device, else the device.
    person_keys.resolved_id,  -- The person to count: an override, the event's own user, forward-only, backward-fill, or the device.
    {% for name in event_field_names if name not in ('event_name', 'platform', 'url', 'referrer', 'revenue') %}
    events.{{ name }},  -- As in events_parsed.
    {% endfor %}
    events.tracker,  -- As in events_parsed.
    events.is_passive,  -- As in events_parsed.
    {% for name in dimensions %}events._d_{{ name }} as "{{ name }}",  -- The event's own value of this dimension.
    {% endfor %}
    events.account_id as _account_id,
    events._session_key,
    events._record_id
-- A computed column keeps DuckDB from moving this join last, which would put every event's ids in memory.
from (select *, coalesce(_suffixed_id, claimed_id) as event_id from intermediate.sessionized_events) as events
left join intermediate.session_identities as people
    on
        events._session_key = people._session_key
        and events.event_date = people.event_date
        and events.user_id is not distinct from people.user_id
left join intermediate.person_keys on people._person_key = person_keys._person_key
left join silver.sessions on events._session_key = sessions._session_key
left join intermediate.user_keys as by_session on _forward_key = by_session._user_key
left join intermediate.user_keys as by_backward_fill on _backward_key = by_backward_fill._user_key
left join intermediate.user_keys as by_component on _connected_key = by_component._user_key
