/*
description: >
  For each day and session in which a person entered a funnel, their earliest attempt that reached
  the most steps. The SQL lists their events in order, and the module evaluates the attempts.
grain: [_person_key, funnel_number, entry_date, _session_key]
time_column: entry_date
scope: [_person_key]
columns:
  _person_key: The person.
  funnel_number: The funnel.
  entry_date: The day of the attempt's first step, in the reporting zone.
  is_best: It is the person's earliest attempt with the most steps, of all days.
  _session_key: The session of the attempt's first step.
  entered_at: The time of that step.
  steps_reached: The number of steps reached.
  reached_at: The time of its last step.
*/
-- Simultaneous events in different sessions are single-event ranges, ordered by `visit_count`.
select
    first_ranges._person_key, funnel_number, epoch_us(events.event_ts) as time, steps, events._session_key, window_us,
    events.event_date
from intermediate.funnel_events as events
inner join (
    select _person_key, _session_key, event_date, user_id, visit_count from intermediate.visits where is_first
) as first_ranges
    on
        events._session_key = first_ranges._session_key
        and events.event_date = first_ranges.event_date
        and events.user_id is not distinct from first_ranges.user_id
left join (
    select _person_key, _session_key, position, visit_count from intermediate.visits where not is_first
) as single_events
    on
        first_ranges._person_key = single_events._person_key
        and events._session_key = single_events._session_key
        and events.position = single_events.position
inner join (select distinct funnel_number, window_us from intermediate.funnel_steps) as funnels
    using (funnel_number)
order by first_ranges._person_key, funnel_number, time, coalesce(single_events.visit_count, first_ranges.visit_count)
