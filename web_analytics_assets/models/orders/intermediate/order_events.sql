/*
description: >
  Every sale and refund, with its session if it has an identity. Excluded sales are included,
  because they can exclude their whole order. A secondary event needs an order id. Snowplow's
  `transaction_item` events, which each list one item of an order, have the role `item`.
grain: [_record_id]
scope: [_record_id]
*/
{% set columns = 'event_ts, event_date, event_name, name_key, tracker, order_id, order_domain, money_role, is_server' %}
with revenue_events as materialized (
    select _record_id, event_id, {{ columns }}, currency, revenue, items, account_id, is_secondary, false as is_excluded
    from intermediate.flagged_records
    where
        (money_role is not null and (order_id is not null or not is_secondary))
        or (name_key = 'transaction_item' and order_id is not null and items is not null)
    union all
    select _record_id, claimed_id, {{ columns }}, null, null, null, null, false, true
    from intermediate.parsed_records
    where reason = 'excluded' and money_role in ('sale', 'step') and order_id is not null
),

event_sessions as (
    select _record_id, _session_key, user_id
    from intermediate.session_events
    semi join revenue_events using (_record_id)
)

select
    _record_id,
    coalesce('order ' || order_id, 'event ' || _record_id) as _order_key,
    event_id,
    event_ts,
    event_date,
    event_name,
    name_key,
    tracker,
    order_id,
    order_domain,
    currency,
    case when money_role <> 'step' then abs(revenue) end as amount,
    items,
    account_id,
    if(money_role = 'cancellation', 'refund', coalesce(money_role, 'item')) as role,
    money_role in ('sale', 'step') as is_sale,
    money_role = 'cancellation' as is_cancellation,
    is_server,
    is_secondary,
    is_excluded,
    _session_key,
    user_id
from revenue_events
left join event_sessions using (_record_id)
