-- People at each step, of those who entered in each period, and in all history.
-- `gold.funnel_entries` has each person's best attempt ever, which may be in another period.
with attempts as (
    select is_current, funnel_number, max(steps_reached) as steps_reached
    {% if is_filtered %}
    from (select _session_key, event_date as day, event_date >= $first as is_current from selected_sessions)
    inner join (from {{ stored("funnel_progress") }} where entry_date >= $previous_first) using (_session_key)
    {% else %}
    from (select *, entry_date as day, entry_date >= $first as is_current from {{ stored("funnel_progress") }})
    {% endif %}
    where day between $previous_first and $last
    group by is_current, _person_key, funnel_number
),

entered as (
    select funnel_number, steps_reached, count_if(is_current) as people, count_if(not is_current) as previous_people
    from attempts
    group by funnel_number, steps_reached
)

select
    funnel,
    steps.step,
    coalesce(sum(entered.people), 0) as people,
    coalesce(sum(previous_people), 0) as previous_people,
    all_time.people as all_time_people
from {{ stored("funnel_steps") }} as steps
inner join marts.funnels as all_time using (funnel, step_number)
left join entered on steps.funnel_number = entered.funnel_number and steps_reached >= step_number
group by funnel, step_number, steps.step, all_time.people
order by step_number
