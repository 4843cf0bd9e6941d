select _record_id from changes.intermediate.flagged_records where account_id is not null
union all
select _record_id from previous.intermediate.account_events
where _record_id in (select _record_id from changes.intermediate.session_events)
