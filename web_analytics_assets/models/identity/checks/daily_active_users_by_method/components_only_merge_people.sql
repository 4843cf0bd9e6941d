/*
description: Per day, connected components count no more people than backward-fill.
*/
select event_date, dau_backward_fill, dau_connected_components
from marts.daily_active_users_by_method
where (dau_backward_fill >= dau_connected_components) is not true
