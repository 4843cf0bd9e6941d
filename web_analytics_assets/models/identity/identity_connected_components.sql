/*
layer: gold
description: >
  Every event of a device gets the smallest user in its component of the device-user graph. The SQL
  lists the edges, smallest user first, and its module finds the components, exactly, at any length.
grain: [device_id]
scope: [_device_key]
unfiltered_inputs: [intermediate.user_keys]
implied_by:
  intermediate.user_keys: silver.device_user_edges
*/
select
    device_id,  -- A device that someone signed in on.
    'u:' || user_id as connected_components_amplitude_id,  -- The smallest user that any chain of sign-ins links it to.
    _device_key,
    _user_key
from silver.device_user_edges
inner join intermediate.user_keys using (user_id)
order by _user_rank, user_id
