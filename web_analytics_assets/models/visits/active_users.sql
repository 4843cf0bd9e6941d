/*
layer: marts
description: People active in the 1, 7 and 30 days that end on each day, counted exactly.
grain: [event_date]
*/
{% from "visits/trailing_windows.include.sql" import count_trailing_windows %}
with {{ count_trailing_windows('intermediate.person_days', 'select max(active_on) from counts_by_gap') }}

select
    event_date,  -- The last day of the window, in the reporting zone.
    daily_count as dau,  -- People active that day.
    weekly_count as wau,  -- In the 7 days that end with it.
    monthly_count as mau  -- In the 30 days that end with it.
from window_counts
