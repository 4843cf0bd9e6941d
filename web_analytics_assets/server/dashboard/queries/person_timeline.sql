-- The sessions and orders of a person, or of one device, newest first.
with person_sessions as materialized (
    select
        session_id, session_start, duration_seconds, page_views, channel, source, campaign, landing_page,
        device_id, device_type, browser, country
    from gold.sessions
    where {{ "device_id = $name" if is_device else "resolved_id = $identity" }}
)

select 'session' as kind, session_start as started_at, * from person_sessions
union all by name
select if(is_conversion, 'order', 'refund') as kind, order_ts as started_at, event_id, order_id, revenue, refunded
from gold.orders
where resolved_id = $identity{{ " or session_id in (select session_id from person_sessions)" if is_device }}
order by started_at desc, kind, session_id, event_id
