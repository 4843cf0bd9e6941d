-- The orders of the selected sessions.
create temp table selected_orders as
select _order_record_id, order_date, is_conversion, revenue, channel, first_touch_channel, last_non_direct_channel
from {{ stored("gold.orders") }}
where _session_key in (select _session_key from selected_sessions where conversions > 0 or revenue <> 0)
