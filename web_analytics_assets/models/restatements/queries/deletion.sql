-- Days that lost a record.
select distinct event_date
from removed.intermediate.parsed_records
anti join intermediate.parsed_records as remaining using (_record_id)
where event_date in $days
