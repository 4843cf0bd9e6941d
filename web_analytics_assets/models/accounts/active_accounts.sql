/*
layer: marts
description: Accounts with an active event in the 1, 7 and 30 days that end on each day, counted exactly.
grain: [event_date]
empty_without: intermediate.account_activity
*/
{% from "visits/trailing_windows.include.sql" import count_trailing_windows %}
with account_days as (
    select event_date, lag(event_date) over (partition by account_id order by event_date) as previous_visit_date
    from (select distinct account_id, event_date from intermediate.account_activity) as active_days
),

{{ count_trailing_windows('account_days', 'select max(event_date) from intermediate.person_days') }}

select
    event_date,  -- The last day of the window, in the reporting zone.
    daily_count as daily_accounts,  -- Accounts active that day.
    weekly_count as weekly_accounts,  -- In the 7 days that end with it.
    monthly_count as monthly_accounts  -- In the 30 days that end with it.
from window_counts
