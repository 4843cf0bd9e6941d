/*
layer: marts
description: >
  Each product's views, cart adds and sales by day. Orders with no items have a row with a null item,
  so that the revenue adds up to that of `gold.orders`.
grain: [event_date, item_id, item_name, item_category]
scope: [event_date]
*/
with measures as (
    select
        order_date as event_date, item_id, item_name, item_category, 0 as views, 0 as cart_adds,
        case when _is_conversion then _order_record_id end as _order_record_id, quantity, revenue
    from gold.order_items
    union all
    select event_date, item_id, item_name, item_category, views, cart_adds, null, null, null
    from intermediate.product_actions
)

select
    event_date,  -- The day of the event, or of the order, in the reporting zone.
    item_id,  -- The product's id or SKU.
    item_name,  -- Its name.
    item_category,  -- Its category.
    cast(sum(views) as bigint) as views,  -- Events named in `product_view_events` that list it.
    cast(sum(cart_adds) as bigint) as cart_adds,  -- Events named in `cart_add_events` that list it.
    count(distinct _order_record_id) as orders,  -- Orders that have it.
    cast(coalesce(sum(quantity), 0) as decimal(38, 6)) as quantity,  -- Units sold.
    cast(coalesce(sum(revenue), 0) as decimal(38, 6)) as revenue  -- Net revenue, in the reporting currency.
from measures
group by event_date, item_id, item_name, item_category
