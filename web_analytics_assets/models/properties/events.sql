/*
layer: gold
kind: view
description: >
  `gold.eventstream_with_identity` with each event's account and properties. A filter on `event_date`
  reads only the records loaded with those days.
grain: [event_id]
*/
{% set leading_names = [
    'event_id', 'event_ts', 'event_date', 'device_id', 'user_id', 'amplitude_id', 'event_name', 'platform', 'url',
    'referrer', 'revenue', 'session_id', 'forward_only_amplitude_id', 'backward_fill_amplitude_id',
    'connected_components_amplitude_id', 'resolved_id',
] %}
select
    {% for name in (leading_names + event_field_names + ['tracker', 'is_passive']) | unique %}
    events.{{ name }},  -- As in eventstream_with_identity.
    {% endfor %}
    {% for name in dimensions %}events."{{ name }}",  -- The event's own value of this dimension.
    {% endfor %}
    coalesce(_account_id, session_accounts.account_id) as account_id,  -- The account that it names, else its session's.
    properties,  -- Its own properties as a JSON object, in one shape for all formats. Read one with `properties ->> 'name'`.
    events._record_id
from gold.eventstream_with_identity as events
inner join intermediate.record_properties as records
    on events._record_id = records._record_id and events.event_date = records.event_date
left join intermediate.session_accounts on events._session_key = session_accounts._session_key
