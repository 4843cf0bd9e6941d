-- Rejected records by load and reason. silver.rejected_events has the same rows, but joins each to bronze.
with by_load as (
    select load_id, if(lacks_consent, 'no_consent', reason) as reason, count(*) as records
    from {{ stored("parsed_records") }}
    where reason is not null
    group by all
)

select load_id, file, rows_read, reason, records
from by_load
inner join silver.load_audit using (load_id)
order by load_id
