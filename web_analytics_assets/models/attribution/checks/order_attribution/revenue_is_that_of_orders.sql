/*
description: Under each model, the weights of each row of `gold.orders` add up to 1 and the revenue to its own.
scope: [_order_record_id]
*/
with credits as (
    select _order_record_id, model, sum(weight) as weight, sum(revenue) as revenue
    from gold.order_attribution
    group by _order_record_id, model
)

select min(event_id) as event_id, min(orders.revenue) as expected_revenue, min(credits.revenue) as lowest_revenue
from credits
full join gold.orders on credits._order_record_id = orders._order_record_id
group by coalesce(credits._order_record_id, orders._order_record_id)
having count(case when weight = 1 and credits.revenue is not distinct from orders.revenue then event_id end) <> {{ attribution_models | length }}
