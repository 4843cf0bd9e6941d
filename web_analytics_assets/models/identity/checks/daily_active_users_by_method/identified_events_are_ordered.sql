/*
description: Per day, identified events go raw ≤ forward-only ≤ backward-fill = connected components.
*/
select
    event_date,
    identified_events_raw,
    identified_events_forward_only,
    identified_events_backward_fill,
    identified_events_connected_components
from marts.daily_active_users_by_method
where (
    identified_events_raw <= identified_events_forward_only
    and identified_events_forward_only <= identified_events_backward_fill
    and identified_events_backward_fill = identified_events_connected_components
) is not true
