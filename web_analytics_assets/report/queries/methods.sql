-- A period's people and identified events by resolved_id and under the four methods.
-- A device that nobody signed in on is one person under all five, and is counted once.
with days as not materialized (
    select *, _person_key < 0 or _connected_key < 0 as is_known
    from {{ stored("session_identities") }}
    where event_date between $first and $last
),

anonymous as (
    select count(distinct _device_key) as people from days where active_count > 0 and not is_known
),

known as (
    select
        count(distinct columns('^_(person|raw|forward|backward|connected)_key$')) filter (active_count > 0)
            as "known_\1",
        coalesce(sum(if(columns('^_(person|raw|forward|backward|connected)_key$') < 0, event_count, 0)), 0)
            as "identified_\1"
    from days
    where is_known
)

select known.*, anonymous.people as anonymous_devices
from known
cross join anonymous
