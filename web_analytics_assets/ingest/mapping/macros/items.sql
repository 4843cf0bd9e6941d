-- The items of an event, as JSON text with the sender's own keys. `normalize_items` reads them.

-- Null unless `x` can be a non-empty array or an object, so that a later entry applies.
create or replace macro as_item_list(x varchar) as case
    when strlen(x) > 2 then case when regexp_matches(x, '^\s*(\{|\[\s*[^\s\]])') then x end
end,
(x) as to_json(x)::varchar;

create or replace macro make_item(id, sku, name, category, brand, variant, price, quantity) as case
    when coalesce(id, sku, name) is not null then json_object(
        'item_id', id, 'sku', sku, 'name', name, 'category', category, 'brand', brand, 'variant', variant,
        'price', price, 'quantity', quantity
    )::varchar
end;

-- GA4 has each amount in USD and as sent. `is_in_usd` says which the event's currency is.
create or replace macro get_ga4_items(items, is_in_usd, sent_currency) as case when strlen(items) > 2 then to_json(
    list_transform(
        try(json_transform(if(starts_with(items, '{'), '[' || items || ']', items), '[{
            "item_id": "JSON", "item_name": "JSON", "item_category": "JSON", "item_brand": "JSON",
            "item_variant": "JSON", "quantity": "DOUBLE", "price": "DOUBLE", "price_in_usd": "DOUBLE",
            "item_revenue": "DOUBLE", "item_revenue_in_usd": "DOUBLE",
            "item_refund": "DOUBLE", "item_refund_in_usd": "DOUBLE"
        }]')),
        lambda item: {
            'item_id': item.item_id, 'name': item.item_name, 'category': item.item_category,
            'brand': item.item_brand, 'variant': item.item_variant, 'quantity': item.quantity,
            'price': coalesce(
                case when is_in_usd then coalesce(
                    item.price_in_usd,
                    coalesce(item.item_revenue_in_usd, item.item_refund_in_usd) / coalesce(item.quantity, 1)
                ) end,
                case when not is_in_usd or upper(coalesce(sent_currency, 'USD')) = 'USD' then coalesce(
                    item.price, coalesce(item.item_revenue, item.item_refund) / coalesce(item.quantity, 1)
                ) end
            )
        }
    )
)::varchar end;

-- The data of each of Snowplow's contexts whose schema contains `name`, as an array.
create or replace macro list_entities(contexts, name) as case when contains(contexts, name) then to_json(
    list_transform(
        list_filter(
            try(json_transform(contexts, '{"data": [{"schema": "VARCHAR", "data": "JSON"}]}')).data,
            lambda entity: contains(entity.schema, name)
        ),
        lambda entity: entity.data
    )
)::varchar end;
