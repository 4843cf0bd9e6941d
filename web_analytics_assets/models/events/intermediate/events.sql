/*
kind: view
description: The events of `events_parsed`, with all columns derived in parsing.
grain: [_record_id]
*/
select
    _record_id,
    load_id,
    event_id,
    suffixed_id as _suffixed_id,
    event_ts,
    event_date,
    device_id,
    {{ record_fields }}
    -- The traits of a group call describe its account, and neither the person nor the session.
    {% for name in dimensions %}case when not is_group_call or _d_{{ name }} = account_id then _d_{{ name }} end as _p_{{ name }},
    _d_{{ name }},
    {% endfor %}
    {{ derived_fields }},
    is_passive or is_secondary or (is_background and not $servers_are_active) as is_passive,
    is_view and not is_secondary as is_view,
    is_secondary,
    is_secondary and not records.is_passive as is_secondary_visit,  -- It is passive only because it is secondary.
    nullif(coalesce(other_page, url), '') as page
from intermediate.flagged_records as records
where has_identity
