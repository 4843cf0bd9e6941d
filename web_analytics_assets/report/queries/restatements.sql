-- Each restated day and metric in a range: its first published value, its latest, and the causes.
select
    event_date as day,
    if(metric = 'dau', 'people', metric) as metric,
    arg_min_null(old_value, published_at) as old_value,
    arg_max_null(new_value, published_at) as new_value,
    list_sort(list_distinct(regexp_extract_all(string_agg(cast(causes as text), ' '), '\w+'))) as causes
from marts.restatements as restatements
where event_date between $first and $last
group by event_date, restatements.metric
order by event_date desc, restatements.metric
