/*
description: No step has more people than the one before.
*/
select funnel, step_number, people
from marts.funnels
qualify people > lag(people) over (partition by funnel order by step_number)
