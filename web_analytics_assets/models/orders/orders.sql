/*
layer: gold
description: >
  One row for each order, and for each refund with no known order. Every mart's revenue is the sum
  of `revenue` here.
grain: [_order_record_id]
scope: [_order_record_id]
unfiltered_inputs: [intermediate.person_keys]
implied_by:
  intermediate.item_shares: intermediate.order_lines
  intermediate.person_keys: intermediate.order_channels
*/
{% from "orders/allocation.include.sql" import round_to_decimal %}
with {% include "orders/converted_lines.include.sql" %},

-- A refund that has no amount and names some of the order's items refunds only their share.
item_refunds as (
    select _order_record_id, sum(refunded_share) as refunded_share
    from intermediate.item_shares
    where refunded_share > 0
    group by _order_record_id
),

totals as (
    select
        _order_record_id,
        bool_or(is_sale) as is_conversion,
        max(case when _record_id = _order_record_id then rate end) as rate,
        max(case when _record_id = _order_record_id then rate_date end) as rate_date,
        bool_or(is_sale and amount is not null and value is null) as is_rate_missing,
        bool_or(not is_sale and amount is not null and value is null) as is_refund_rate_missing,
        bool_or(not is_sale and amount is null and is_listed is null) as is_fully_refunded,
        cast(coalesce(sum(case when is_sale then value end), 0) as decimal(38, 6)) as gross,
        cast(coalesce(sum(case when not is_sale then value end), 0) as decimal(38, 6)) as refund_total
    from converted_lines
    left join (select distinct _order_record_id, _record_id, true as is_listed from intermediate.item_shares) as item_lines
        using (_order_record_id, _record_id)
    group by _order_record_id
),

net_totals as (
    select
        _order_record_id,
        is_conversion,
        rate,
        rate_date,
        case when not is_rate_missing then gross end as gross_revenue,
        case
            when is_rate_missing then null
            when is_fully_refunded then gross
            when is_refund_rate_missing then null
            when is_conversion then least(refund_total + coalesce({{ round_to_decimal('cast(refunded_share as double) * gross') }}, 0), gross)
            else refund_total
        end as refunded
    from totals
    left join item_refunds using (_order_record_id)
)

select
    event_id,  -- The order's earliest sale (not a secondary one, if another has a person), or the refund.
    order_id,  -- As sent. Null without one, or for a template placeholder.
    event_ts as order_ts,  -- When that event happened, in UTC.
    order_date,  -- The day on which its session began, else its own, in the reporting zone.
    resolved_id,  -- The person. Null for a sale with no identity.
    session_id,  -- Its row in gold.sessions. Null if it is unassigned.
    currency,  -- As sent.
    if(is_conversion, amount, -amount) as amount,  -- As sent, in that currency. Negative for a refund.
    gross_revenue,  -- The amount in the reporting currency. Null if no rate is known.
    refunded,  -- The refunded amount, in the reporting currency.
    cast(gross_revenue - refunded as decimal(38, 6)) as revenue,  -- Net revenue.
    channel,  -- The channel of its session, or unassigned.
    first_touch_channel,  -- The person's first channel.
    last_non_direct_channel,  -- The channel of their latest non-direct session up to this one.
    is_conversion,  -- True for an order, and false for a refund with no known order.
    reporting.reporting_currency,  -- Null if no order names a currency and the setting is unset.
    rate_date,  -- The date of the exchange rate. Null if none was needed or known.
    coalesce(lines.account_id, by_session.account_id, by_event.account_id) as account_id,  -- The account that its event names, else that of its session.
    rate as _rate,
    event_name as _event_name,
    role as _role,
    lines._order_record_id,
    attribution._session_key,
    attribution._person_key
from intermediate.order_lines as lines
inner join net_totals on lines._record_id = net_totals._order_record_id
inner join intermediate.order_channels as attribution on lines._order_record_id = attribution._order_record_id
cross join intermediate.reporting_currency as reporting
left join intermediate.session_accounts as by_session on attribution._session_key = by_session._session_key
left join intermediate.session_accounts as by_event on lines._session_key = by_event._session_key
left join (
    select * from intermediate.person_keys where _person_key in (select _person_key from intermediate.order_channels)
) as people on attribution._person_key = people._person_key
