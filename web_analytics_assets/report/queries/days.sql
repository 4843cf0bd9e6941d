-- The days that a mart has, each with the sum of a column.
select event_date, sum({{ column | identifier }}) as event_count from query_table($mart) group by event_date
