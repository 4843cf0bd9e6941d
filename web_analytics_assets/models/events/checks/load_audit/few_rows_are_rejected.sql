/*
description: >
  Of the rows just loaded, no more than `max_rejected_share` were rejected. A client's events on a
  page with no identity, as without consent, do not count as rejected here, and nor do crawlers
  that reach the collector.
severity: warn
*/
with new_loads as (
    select load_id, file like 'spool/%' as is_collected, cast(sum(rows_read) over () as bigint) as rows_read
    from silver.load_audit
    where load_id in (select load_id from added.intermediate.loads anti join removed.intermediate.loads as earlier using (load_id))
),

unexpected as (
    select _record_id, rows_read
    from intermediate.parsed_records
    inner join new_loads using (load_id)
    where reason is not null and not lacks_consent and not (is_collected and reason = 'bot')
    qualify count(*) over () / rows_read > $max_rejected_share
),

rejected as (
    select
        file,
        reason,
        record,
        rows_read,
        count(*) over (partition by reason) as rows_with_reason,
        row_number() over (partition by reason order by _record_id) as sample_rank
    from silver.rejected_events
    inner join unexpected using (_record_id)
)

select
    reason,
    rows_with_reason,
    file,
    record,
    rows_with_reason || ' of ' || rows_read || ' rows were rejected as ' || reason as advice
from rejected
order by sample_rank, rows_with_reason desc  -- So that the sample shows every reason.
