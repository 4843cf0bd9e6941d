/*
description: The events that viewed each product or added it to a cart, by day.
grain: [event_date, item_id, item_name, item_category]
scope: [event_date]
*/
with item_lists as (
    select event_date, item_action, items, count(*) as event_count
    from intermediate.flagged_records
    where item_action is not null and not is_secondary
    group by event_date, item_action, items
),

-- An event that lists two variants of a product counts once.
products as (
    select distinct
        event_date, item_action, items, event_count,
        item.item_id as item_id, item.item_name as item_name, item.item_category as item_category
    from (select *, unnest({% include "products/items.include.sql" %}) as item from item_lists) as entries
)

select
    event_date,
    item_id,
    item_name,
    item_category,
    cast(sum(if(item_action = 'view', event_count, 0)) as bigint) as views,
    cast(sum(if(item_action = 'cart_add', event_count, 0)) as bigint) as cart_adds
from products
group by event_date, item_id, item_name, item_category
