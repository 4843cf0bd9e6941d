/*
description: >
  One row per order, per effective refund, and per later sale of an order that has a person and an
  amount. `_order_record_id` is the record id of the order, or of a refund itself if it has none.
  An order has the items of its earliest sale that has any, else a further row for each item event.
grain: [_record_id]
scope: [_order_key]
unfiltered_inputs: [intermediate.session_identities]
*/
with event_people as (
    select events._order_key, _record_id, _person_key
    from intermediate.session_identities as people
    inner join intermediate.order_events as events
        on
            events._session_key = people._session_key
            and events.event_date = people.event_date
            and events.user_id is not distinct from people.user_id
),

with_people as materialized (
    select * from intermediate.order_events left join event_people using (_order_key, _record_id)
    where role <> 'item'
),

-- An order id shared by more than three people is a template placeholder, and groups no events.
-- A secondary tracker has its own devices for the same people.
placeholders as materialized (
    select _order_key from with_people
    where order_id is not null
    group by _order_key
    having greatest(
        count(distinct case when not is_secondary then _person_key end),
        count(distinct case when is_secondary then _person_key end)
    ) > 3
),

-- Each person's first sale with an order id. Excluded sales have no person, and count as one.
first_sales as materialized (
    select *, row_number() over (partition by _order_key order by event_ts, event_id, _person_key is null) as sale_number
    from (
        select _order_key, _record_id, _person_key, event_ts, event_id, amount, order_domain
        from with_people
        anti join placeholders using (_order_key)
        where is_sale and order_id is not null and (_person_key is not null or is_excluded)
        qualify row_number() over (partition by _order_key, _person_key order by event_ts, event_id, _record_id) = 1
    ) as by_person
),

-- Two shops can use one id. A sale starts an order if it differs from all those before it.
order_starts as (
    select later._order_key, later._record_id, later._person_key, later.event_ts, later.order_domain
    from first_sales as later
    left join first_sales as earlier
        on
            later._order_key = earlier._order_key
            and earlier.sale_number < later.sale_number
            and not (
                later.event_ts > earlier.event_ts + interval 24 hour
                and coalesce(later.amount <> earlier.amount or later.order_domain <> earlier.order_domain, false)
            )
    where earlier._record_id is null
    qualify count(*) over (partition by later._order_key) > 1
),

-- An event of such an id belongs to its person's order, else to its site's, else to the latest
-- before it, else to the first.
shared_id_events as (
    select events._order_key, events._record_id, starts._record_id as start_record_id
    from with_people as events
    inner join order_starts as starts on events._order_key = starts._order_key
    qualify row_number() over (
        partition by events._order_key, events._record_id
        order by
            not coalesce(events._person_key = starts._person_key, false),
            not coalesce(events.order_domain = starts.order_domain, false),
            starts.event_ts > events.event_ts,
            abs(epoch_us(events.event_ts) - epoch_us(starts.event_ts))
    ) = 1
),

grouped as (
    select
        events.*,
        placeholders._order_key is not null as is_placeholder,
        if(placeholders._order_key is null, coalesce(start_record_id, 0), events._record_id) as subgroup
    from with_people as events
    left join placeholders on events._order_key = placeholders._order_key
    left join shared_id_events
        on events._order_key = shared_id_events._order_key and events._record_id = shared_id_events._record_id
    where placeholders._order_key is null or not is_secondary
),

with_renewal_flags as (
    select
        *,
        is_sale and is_server and event_ts >= interval 6 day + lag(event_ts) over (
            partition by _order_key, subgroup, is_sale and is_server order by event_ts, event_id, _record_id
        ) as is_renewal
    from grouped
),

-- Each renewal starts an order, and later events belong to it. A sale comes before a refund.
numbered as materialized (
    select
        *,
        count(case when is_renewal then 1 end) over cumulative as renewals,
        row_number() over (partition by _order_key, subgroup order by event_ts, not is_sale, event_id, _record_id)
            as sequence_number
    from with_renewal_flags
    window cumulative as (
        partition by _order_key, subgroup order by event_ts, not is_sale, event_id, _record_id
        rows unbounded preceding
    )
),

flagged_sales as (
    select
        *,
        bool_or(not is_secondary and _person_key is not null) over (partition by _order_key, subgroup, renewals)
            as has_primary_sale,
        bool_or(is_excluded) over (partition by _order_key, subgroup, renewals, tracker) as is_tracker_excluded
    from numbered
    where is_sale
),

-- A secondary sale is in no active session, so another sale that has a person represents the order.
orders as (
    select
        _order_key,
        subgroup,
        renewals,
        arg_min(_record_id, case when not (is_excluded or (is_secondary and has_primary_sale)) then sequence_number end)
            as first_sale,
        arg_min(amount, case when amount is not null then sequence_number end) as order_amount,
        coalesce(
            nullif(arg_min(coalesce(currency, ''), case when amount is not null then sequence_number end), ''),
            arg_min(currency, case when currency is not null then sequence_number end)
        ) as order_currency,
        arg_min(items, case when items is not null then sequence_number end) as order_items,
        bool_and(is_tracker_excluded) as is_order_excluded
    from flagged_sales
    group by _order_key, subgroup, renewals
),

all_lines as (
    select
        numbered.*, first_sale, order_amount, order_currency, order_items,
        epoch_us(event_ts) as time_us,
        case when not is_sale and items is not null then array_to_string(list_sort(list_transform(
            {% include "products/items.include.sql" %},
            lambda item: concat_ws('|', coalesce(item.item_id, item.item_name), item.item_variant, item.quantity)
        )), '|') end as returned_items
    from numbered
    left join orders using (_order_key, subgroup, renewals)
    where
        not coalesce(is_order_excluded, false)
        and if(
            is_sale,
            _record_id = first_sale or (_person_key is not null and amount is not null),
            first_sale is not null or (amount is not null and not is_cancellation)
        )
),

-- Within 24 hours, a refund repeats an earlier one of the same amount unless they name different
-- items. One with items and no amount also repeats any with the same items and an amount.
{% set refunds = '_order_key, subgroup, renewals, is_sale' %}
{% set day_us = 86400000000 %}
lines as materialized (
    select * from all_lines
    qualify is_sale or not coalesce(
        time_us - lag(time_us) over (partition by {{ refunds }}, amount, returned_items order by sequence_number) <= {{ day_us }}
        or amount is not null and time_us - if(
            returned_items is null,
            lag(time_us) over (partition by {{ refunds }}, amount order by sequence_number),
            max(case when returned_items is null then time_us end) over (
                partition by {{ refunds }}, amount order by sequence_number rows unbounded preceding
            )
        ) <= {{ day_us }}
        or amount is null and returned_items is not null and count(amount) over (
            partition by {{ refunds }}, returned_items
            order by time_us range between {{ day_us }} preceding and {{ day_us }} following
        ) > 0,
        false
    )
),

item_events as (
    select events.*, first_sale, order_items
    from intermediate.order_events as events
    inner join lines on events._order_key = lines._order_key and lines._record_id = first_sale and not is_placeholder
    where events.role = 'item'
    qualify row_number() over (
        partition by events._order_key, events._record_id
        order by abs(epoch_us(events.event_ts) - epoch_us(lines.event_ts)), lines.event_id
    ) = 1
)

select
    _record_id,
    _order_key,
    coalesce(first_sale, _record_id) as _order_record_id,
    is_sale,
    is_sale and _record_id <> first_sale as is_repeat,  -- A later sale of its order, which adds no revenue.
    event_id,
    event_ts,
    event_date,
    event_name,
    name_key,
    role,
    if(is_placeholder, null, order_id) as order_id,
    if(is_placeholder, order_id, null) as placeholder_order_id,
    if(is_sale, order_currency, coalesce(currency, order_currency)) as currency,
    if(_record_id = first_sale, order_amount, amount) as amount,
    case when _record_id = first_sale then order_items when not is_sale then items end as items,
    account_id,
    _session_key,
    _person_key
from lines
union all
select
    _record_id, _order_key, first_sale, true, true, event_id, event_ts, event_date, event_name, name_key, role,
    order_id, null, null, null, items, null, null, null
from item_events
where order_items is null
