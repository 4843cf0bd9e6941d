/*
description: New, returning and renewed people add up to the active ones, and fans are among those.
*/
select event_date, active_people, new_people, returning_people, renewed_people, fans
from marts.daily_user_lifecycle
where active_people <> new_people + returning_people + renewed_people or fans > active_people
