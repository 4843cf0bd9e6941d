/*
layer: marts
description: Sessions with an active event, their length and their bounces, per day and platform.
grain: [session_start_date, platform]
scope: [session_start_date]
*/
select
    session_start_date,  -- Day of the session's first active event, in the reporting zone.
    platform,  -- Null where no event of the session names one.
    count(*) as session_count,  -- Sessions.
    cast(sum(epoch_us(session_end) - epoch_us(session_start)) as double) / count(*) / 1000000
        as mean_duration_seconds,  -- From the first active event to the last.
    count(case when not is_engaged then 1 end) as bounce_count,  -- Sessions that are not engaged.
    count(case when not is_engaged then 1 end) / count(*) as bounce_rate  -- Their share, from 0 to 1.
from gold.sessions
group by session_start_date, platform
