-- Each day's events, and its people by resolved_id and under the four methods.
with resolved as (
    select event_date, count(distinct _person_key) as dau_resolved
    from {{ stored("session_identities") }}
    where event_date between $first and $last and active_count > 0
    group by event_date
)

select event_date, total_events, coalesce(columns('^dau_'), 0)
from marts.daily_active_users_by_method
left join resolved using (event_date)
where event_date between $first and $last
order by event_date
