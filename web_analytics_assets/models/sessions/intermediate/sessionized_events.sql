/*
kind: view
description: >
  The events of `events_parsed`, each with its session and position. It selects them by a join,
  since DuckDB estimates 20% selectivity for each filter and would then hold all events in memory.
grain: [_record_id]
*/
select
    sessionized._record_id,
    claimed_id,  -- Plain columns only, so that DuckDB can order this join with those of the outer query.
    _suffixed_id,
    records.event_ts,
    sessionized.event_date,
    device_id,
    sessionized.user_id,
    {% for name in event_field_names %}records.{{ name }},
    {% endfor %}
    {% for name in dimensions %}_d_{{ name }},
    {% endfor %}
    tracker,
    account_id,
    sessionized.is_passive,
    _session_key,
    position
from intermediate.session_events as sessionized
inner join intermediate.parsed_records as records
    on sessionized._record_id = records._record_id and sessionized.event_date = records.event_date
