select _record_id from changes.intermediate.flagged_records where money_role is not null or name_key = 'transaction_item'
union all
select _record_id from changes.intermediate.parsed_records where money_role is not null and reason = 'excluded'
union all
select _record_id from previous.intermediate.order_events
where _record_id in (select _record_id from changes.intermediate.session_events)
