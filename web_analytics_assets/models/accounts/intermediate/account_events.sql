/*
description: >
  Every event that names an account, with its session if it has an identity, and the traits of a
  group call.
grain: [_record_id]
time_column: event_date
scope: [_record_id]
*/
with naming_events as materialized (
    select
        _record_id,
        event_date,
        event_ts,
        {% for name in dimensions %}case when is_group_call then _d_{{ name }} end as _d_{{ name }},
        {% endfor %}
        account_id,
        is_group_call
    from intermediate.flagged_records
    where account_id is not null
)

select
    _record_id,
    _session_key,
    event_date,
    event_ts,
    user_id,
    {% for name in dimensions %}_d_{{ name }},
    {% endfor %}
    account_id,
    is_group_call
from naming_events
left join (
    select _record_id, _session_key, user_id from intermediate.session_events semi join naming_events using (_record_id)
) as event_sessions using (_record_id)
