/*
description: >
  While `server_events_are_active` is unset, at most half of the new events are passive only because
  they come from a server with neither a device nor a URL.
severity: warn
*/
select
    count(*) as events,
    'Most new events come from servers and do not count as user activity. Set server_events_are_active to true'
    || ' if people use the product through its API, and otherwise to false' as advice
from intermediate.distinct_records
where
    cast($server_events_are_active as boolean) is null
    and not $servers_are_active
    and has_identity
    and load_id in (
        select load_id from added.intermediate.loads anti join removed.intermediate.loads as earlier using (load_id)
    )
having 2 * count(case when is_background and not is_passive then 1 end) > count(*)
