-- Each product's sales, best first. Views and cart adds are not stored by session, so a filter omits them.
{% from "macros.sql" import sum_by_period %}
with products as (
    {% if is_filtered %}
    select
        is_current, item_id, max(item_name) as item_name, 0 as views, 0 as cart_adds,
        count(distinct _order_record_id) filter (is_conversion) as orders,
        coalesce(sum(quantity), 0) as quantity, coalesce(sum(items.revenue), 0) as revenue
    from {{ stored("gold.order_items") }} as items
    inner join (
        {% include "orders.include.sql" +%}
    ) as period_orders using (_order_record_id)
    group by is_current, item_id, coalesce(item_id, item_name)
    {% else %}
    select *, event_date >= $first as is_current
    from marts.daily_products
    where event_date between $previous_first and $last
    {% endif %}
)

select
    coalesce(max(item_name), max(item_id)) as label,
    max(item_id) as value,
    {{ sum_by_period(["views", "cart_adds", "orders", "quantity", "revenue"]) }}
from products
group by coalesce(item_id, item_name)
order by revenue desc, orders desc, views desc, label, value
limit $limit
