/*
description: >
  The active events of each session by day and account. An event's account is its own, else its
  session's.
grain: [_session_key, event_date, account_id]
time_column: event_date
scope: [_session_key]
empty_without: intermediate.account_events
*/
select
    events._session_key,
    events.event_date,
    coalesce(namings.account_id, sessions.account_id) as account_id,
    min(events.event_ts) as first_seen,
    max(events.event_ts) as last_seen
from intermediate.session_events as events
inner join intermediate.session_accounts as sessions on events._session_key = sessions._session_key
left join intermediate.account_events as namings
    on events._session_key = namings._session_key and events._record_id = namings._record_id
where not is_passive
group by events._session_key, events.event_date, coalesce(namings.account_id, sessions.account_id)
