-- The scheme and host on which most sessions landed.
select arg_min(origin, (-sessions, origin)) as origin
from (
    select regexp_extract(value, '^\w+://[^/#]*') as origin, sum(sessions) as sessions
    from (select value, sum(sessions) as sessions from marts.daily_breakdown where dimension = 'landing_page' group by value)
    group by origin
)
where origin <> ''
