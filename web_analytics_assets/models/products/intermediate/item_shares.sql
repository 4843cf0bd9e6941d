/*
description: >
  Each item's share of its order, and of each refund that has an amount and names it. For an order,
  `refunded_share` is what the refunds with items and no amount take.
grain: [_order_record_id, _record_id, item_number]
scope: [_order_record_id]
*/
{% from "orders/allocation.include.sql" import round_to_decimal %}
with entries as (
    select
        _order_record_id,
        _record_id,
        event_ts,
        event_id,
        is_sale or _record_id = _order_record_id as is_of_order,
        amount is not null as has_amount,
        unnest({% include "products/items.include.sql" %}) as item
    from intermediate.order_lines
    where items is not null
),

typed_entries as (
    select
        *,
        coalesce('id ' || item.item_id, 'name ' || item.item_name) as item_key,
        cast(item.price as decimal(19, 6)) as price,
        cast(coalesce(item.quantity, '1') as decimal(18, 6)) as entry_quantity
    from entries
),

line_items as materialized (
    select
        _order_record_id,
        _record_id,
        event_ts,
        event_id,
        is_of_order,
        has_amount,
        item_key,
        min(item.item_id) as item_id,
        min(item.item_name) as item_name,
        min(item.item_category) as item_category,
        min(item.item_brand) as item_brand,
        item.item_variant as item_variant,
        cast(sum(entry_quantity) as decimal(38, 6)) as quantity,
        try_cast(sum(try_cast(price * entry_quantity as decimal(18, 6))) as decimal(18, 6)) as item_amount
    from typed_entries
    group by _order_record_id, _record_id, event_ts, event_id, is_of_order, has_amount, item_key, item.item_variant
),

-- Where each item is an event of its own, a page reload repeats it.
sold_items as materialized (
    select
        *,
        cast(row_number() over (partition by _order_record_id order by item_key, item_variant nulls first) as int) as item_number,
        coalesce(
            coalesce(item_amount, 0) / nullif(sum(item_amount) over (partition by _order_record_id), 0),
            1 / count(*) over (partition by _order_record_id)
        ) as share
    from (
        select * from line_items
        where is_of_order
        qualify row_number() over (partition by _order_record_id, item_key, item_variant order by event_ts, event_id) = 1
    ) as first_mentions
),

-- A refund can omit the id or the variant. It then names each item that fits, unless one is exact.
matches as (
    select
        refunds._order_record_id,
        refunds._record_id,
        refunds.has_amount,
        refunds.item_key,
        refunds.item_variant,
        refunds.quantity,
        refunds.item_amount,
        sold.item_number,
        sold.quantity as sold_quantity,
        sold.item_amount as sold_amount
    from line_items as refunds
    inner join sold_items as sold
        on
            refunds._order_record_id = sold._order_record_id
            and coalesce(refunds.item_id = sold.item_id, refunds.item_name = sold.item_name)
            and coalesce(refunds.item_variant = sold.item_variant, true)
    where not refunds.is_of_order
    qualify rank() over (
        partition by refunds._order_record_id, refunds._record_id, refunds.item_key, refunds.item_variant
        order by refunds.item_variant is distinct from sold.item_variant
    ) = 1
),

refunded_entries as (
    select
        *,
        quantity / nullif(sum(sold_quantity) over by_entry, 0) as refunded_fraction,
        item_amount / count(*) over by_entry as stated_amount
    from matches
    window by_entry as (partition by _order_record_id, _record_id, item_key, item_variant)
),

refunded_items as materialized (
    select
        _order_record_id,
        _record_id,
        item_number,
        has_amount,
        sum({{ round_to_decimal('least(coalesce(refunded_fraction, 1), 1)', 15) }}) as refunded_fraction,
        sum({{ round_to_decimal('coalesce(stated_amount, sold_amount * least(coalesce(refunded_fraction, 1), 1), 0)') }}) as weight
    from refunded_entries
    group by _order_record_id, _record_id, item_number, has_amount
),

returned_items as (
    select _order_record_id, item_number, least(sum(refunded_fraction), 1) as refunded_fraction
    from refunded_items
    where not has_amount
    group by _order_record_id, item_number
),

refund_shares as (
    select
        *,
        coalesce(weight / nullif(sum(weight) over by_refund, 0), 1 / count(*) over by_refund) as share
    from refunded_items
    window by_refund as (partition by _order_record_id, _record_id)
)

select
    _order_record_id,
    _order_record_id as _record_id,
    item_number,
    item_id,
    item_name,
    item_category,
    item_brand,
    item_variant,
    quantity,
    item_amount,
    share,
    {{ round_to_decimal('share * coalesce(refunded_fraction, 0)', 15) }} as refunded_share
from sold_items
left join returned_items using (_order_record_id, item_number)
union all
select _order_record_id, _record_id, item_number, null, null, null, null, null, null, null, share, null
from refund_shares
