-- Keeps the newest `?` ticks of each schedule and sensor.
delete from job_ticks where status <> 'STARTED' and id in (
    select id from (
        select id, row_number() over (partition by selector_id order by id desc) as age
        from job_ticks
    )
    where age > ?
)
