/*
description: The items of each row of `gold.orders` add up to its revenue, exactly.
scope: [_order_record_id]
*/
select coalesce(orders.event_id, items.event_id) as event_id, items.revenue, orders.revenue as expected_revenue
from gold.orders
full join (
    select _order_record_id, min(event_id) as event_id, sum(revenue) as revenue from gold.order_items group by _order_record_id
) as items on orders._order_record_id = items._order_record_id
where items.revenue is distinct from orders.revenue or items.event_id is distinct from orders.event_id
