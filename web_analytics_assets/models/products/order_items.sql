/*
layer: gold
description: >
  One row for each row of `gold.orders` and item, with its share of the net revenue. An order with no
  items has one row with a null item.
grain: [_order_record_id, _item_number]
scope: [_order_record_id]
implied_by:
  gold.orders: intermediate.order_lines
  intermediate.item_shares: intermediate.order_lines
*/
{% from "orders/allocation.include.sql" import allocate, round_to_decimal, sum_weights %}
with {% include "orders/converted_lines.include.sql" %},

item_refunds as (
    select shares._order_record_id, item_number, sum({{ round_to_decimal('share * value') }}) as refunded_value
    from converted_lines as lines
    inner join intermediate.item_shares as shares
        on lines._order_record_id = shares._order_record_id and lines._record_id = shares._record_id
    where shares._record_id <> shares._order_record_id
    group by shares._order_record_id, item_number
),

-- What is left of each item after the refunds that name it. Other refunds lower these in proportion.
items as (
    select
        orders._order_record_id,
        coalesce(shares.item_number, 1) as _item_number,
        event_id, order_id, order_date, resolved_id, is_conversion, revenue,
        item_id, item_name, item_category, item_brand, item_variant, quantity,
        cast(item_amount * _rate as decimal(38, 6)) as item_revenue,
        coalesce(share, 1) as share,
        greatest(
            coalesce({{ round_to_decimal('(share - refunded_share) * gross_revenue') }}, 0) - coalesce(refunded_value, 0), 0
        ) as remaining_revenue
    from gold.orders
    left join intermediate.item_shares as shares
        on orders._order_record_id = shares._order_record_id and shares._record_id = shares._order_record_id
    left join item_refunds
        on orders._order_record_id = item_refunds._order_record_id and shares.item_number = item_refunds.item_number
),

weighted_items as (
    select
        *,
        if(
            sum(remaining_revenue) over (partition by _order_record_id) > 0,
            remaining_revenue,
            {{ round_to_decimal('share * 1e9') }}
        ) as weight
    from items
)

select
    event_id,  -- Its row in gold.orders.
    order_id,  -- As there.
    order_date,  -- As there.
    resolved_id,  -- As there.
    item_id,  -- The product's id or SKU.
    item_name,  -- Its name, which identifies an item with no id.
    item_category,  -- Its category.
    item_brand,  -- Its brand.
    item_variant,  -- Its variant, such as a size.
    case when is_conversion then quantity end as quantity,  -- Units sold. Refunds do not lower it.
    case when is_conversion then item_revenue end as item_revenue,  -- Price times quantity, in the reporting currency. Null with no price.
    {{ allocate('revenue') }} as revenue,  -- Its share of the order's gross revenue, by item_revenue, less its refunds.
    is_conversion as _is_conversion,
    _order_record_id,
    _item_number
from (select *, {{ sum_weights('weight', '_order_record_id', '_item_number') }} from weighted_items) as summed_items
