-- The newest cohorts up to a day, oldest first, each with its later weeks.
with newest as (
    select
        cohort_week as week,
        max(people) filter (week_number = 0) as people,
        coalesce(
            list({'number': week_number, 'people': people, 'rate': rate} order by week_number)
                filter (week_number between 1 and $weeks),
            []
        ) as cells
    from marts.weekly_retention
    where cohort_week > $first - 7 and cohort_week <= $last
    group by cohort_week
    having max(week_number) > 0
    order by cohort_week desc
    limit $weeks
)

select week, people, cells from newest order by week
