-- Counts the sessions of the week after the first day, or before the last, and those that started at
-- a time of day before that day's first event, or after its last.
with recent as (
    select epoch(session_start - $start) as start_seconds, epoch(session_end - $start) as end_seconds
    from silver.sessions
    {% if is_first_day %}
    where session_start >= $start and session_start < $start + interval 8 day
    {% else %}
    where session_start >= $start - interval 7 day
    {% endif %}
)

select
    count(*) as sessions,
    count(distinct floor(start_seconds / 86400)) as days,
    count(*) filter (
        (start_seconds + 7 * 86400) % 86400
        {% if is_first_day %}
        < (select min(start_seconds) from recent)
        {% else %}
        > (select max(end_seconds) from recent)
        {% endif %}
    ) as uncovered
from recent
where start_seconds {{ ">= 86400" if is_first_day else "< 0" }}
