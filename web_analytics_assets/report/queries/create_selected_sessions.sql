-- The sessions that match the filters. It has no text column, as those take six times as long to
-- store, so a person is a 64-bit hash.
create temp table selected_sessions as
select
    _session_key, session_start_date as event_date, hash(resolved_id) as person_hash,
    is_engaged, conversions, revenue
{% include "sessions.include.sql" %}
