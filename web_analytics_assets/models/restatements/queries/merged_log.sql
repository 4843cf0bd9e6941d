-- Merges the rows of each old day of publishing, so that each old_value is still the new_value of
-- the row before it. Changes that cancel out within such a day leave no row.
with old_days as (
    select
        max(published_at) as last_published_at,
        event_date,
        metric,
        arg_min(old_value, published_at) as first_value,
        arg_max(new_value, published_at) as last_value,
        string_agg(causes) as all_causes
    from log_rows
    where published_at < $merge_before
    group by cast(published_at as date), event_date, metric
)

select * from log_rows where published_at >= $merge_before
union all
select
    last_published_at,
    event_date,
    metric,
    first_value,
    last_value,
    array_to_string(list_sort(list_distinct(string_split(all_causes, ','))), ',')
from old_days
where first_value <> last_value
