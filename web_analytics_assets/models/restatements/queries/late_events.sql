-- Days with an event that was loaded since the last publishing, and is no duplicate.
select distinct event_date
from intermediate.distinct_records
where load_id > $published_load_id and event_date in $days
