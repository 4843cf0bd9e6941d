-- Revenue by the channel of the order's own session, of the person's first, and of their last non-direct one.
{% from "macros.sql" import sum_by_period %}
with period_orders as materialized (
    {% include "orders.include.sql" +%}
    and revenue <> 0
),

credits as (
    select is_current, channel, revenue, 0 as first_touch_revenue, 0 as last_non_direct_revenue from period_orders
    union all
    select is_current, first_touch_channel, 0, revenue, 0 from period_orders
    union all
    select is_current, last_non_direct_channel, 0, 0, revenue from period_orders
)

select channel, {{ sum_by_period(["revenue", "first_touch_revenue", "last_non_direct_revenue"]) }}
from credits
group by channel
order by revenue desc, channel
