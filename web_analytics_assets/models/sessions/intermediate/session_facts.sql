/*
description: >
  Event aggregates for each session with an active event: times, pages, traffic source, device and
  location. Between simultaneous events, the source is chosen by its text and never by event id.
grain: [_session_key]
time_column: session_start_date
scope: [_session_key]
unfiltered_inputs: [intermediate.events]
implied_by:
  intermediate.events: intermediate.session_events
*/
{% set traits = ['device_type', 'browser', 'os', 'country', 'region', 'city', 'language', 'tracker', 'stream'] %}
with totals as (
    select
        _session_key,
        min(case when not events.is_passive then events.event_date end) as session_start_date,
        min(case when not events.is_passive then events.event_ts end) as session_start,
        max(case when not events.is_passive then events.event_ts end) as session_end,
        count(case when not events.is_passive then 1 end) as event_count,
        count(case when is_view then 1 end) as page_views,
        arg_min(page, case when is_view then position end) as landing_page,
        arg_max(page, case when is_view then position end) as exit_page,
        min(case when is_view then events.event_ts end) as first_viewed,
        min({'time': events.event_ts, 'rank': -length(tags), 'tags': tags})
            filter (where tags is not null and not events.is_passive) as first_tags,
        -- Views come before other events.
        min({
            'rank': if(is_view, 0, 1),
            'time': events.event_ts,
            'lacks_host': referrer_host is null,
            'host': coalesce(referrer_host, ''),
            'restated': coalesce(restated_referrer, '')
        }) filter (where coalesce(referrer_host, restated_referrer) is not null and not events.is_passive)
            as first_referrer,
        {% for name in traits %}
        arg_min({{ name }}, case when {{ name }} is not null and not events.is_passive then position end) as {{ name }},
        {% endfor %}
        {% for name in dimensions %}
        arg_min(_p_{{ name }}, case when _p_{{ name }} is not null then position end) as _d_{{ name }},
        {% endfor %}
    from intermediate.events
    inner join intermediate.session_events as sessionized on events._record_id = sessionized._record_id
    group by _session_key
),

active_sessions as (
    select
        *,
        first_referrer.time = coalesce(first_viewed, session_start) and (first_referrer.rank = 0 or page_views = 0)
            as is_referred
    from totals
    where event_count > 0
)

select
    _session_key,
    session_start_date,
    session_start,
    session_end,
    event_count,
    page_views,
    landing_page,
    exit_page,
    first_tags.tags as tags,
    case when is_referred then nullif(first_referrer.host, '') end as referrer_host,
    case when is_referred then nullif(first_referrer.restated, '') end as restated_referrer,
    {% for name in traits %}{{ name }},
    {% endfor %}
    {% for name in dimensions %}_d_{{ name }},
    {% endfor %}
from active_sessions
