/*
layer: gold
description: >
  The credit for each row of `gold.orders` under each of five models. Its touches are the person's
  sessions that are not direct, and began within `attribution_window_days` before the order and no
  later than its own session. With none, its own channel takes all.
grain: [_order_record_id, model, _touch_number]
scope: [_person_key]
watermark_columns: [order_date, _order_date]
empty_without: gold.orders
unfiltered_inputs: [gold.sessions]
*/
{% from "orders/allocation.include.sql" import allocate, sum_weights %}
with order_people as materialized (
    select _person_key, _session_key, last_active_position
    from intermediate.person_sessions
    semi join gold.orders using (_person_key)
),

sessions as materialized (
    select _person_key, details._session_key, session_id, session_start, channel, source, campaign, last_active_position
    from gold.sessions as details
    inner join order_people on details._session_key = order_people._session_key
),

orders as materialized (
    select
        _person_key, _order_record_id, event_id, order_ts, order_date, is_conversion, revenue,
        orders.session_id, orders.channel, source, campaign, coalesce(session_start, order_ts) as latest_start
    from gold.orders
    left join sessions using (_person_key, _session_key)
),

touches as materialized (
    select
        orders._person_key,
        _order_record_id,
        sessions.session_id,
        sessions.channel,
        sessions.source,
        sessions.campaign,
        row_number() over (partition by orders._person_key, _order_record_id order by session_start, sessions.session_id) as touch_number,
        count(*) over (partition by orders._person_key, _order_record_id) as touch_count,
        epoch_us(max(session_start) over (partition by orders._person_key, _order_record_id)) - epoch_us(session_start) as age_us
    from sessions
    inner join orders
        on
            sessions._person_key = orders._person_key
            and session_start <= latest_start
            and session_start >= order_ts - $attribution_window_days * interval 1 day
    where is_conversion and sessions.channel <> 'direct' and last_active_position is not null
),

-- Weights are relative, and integers so that their sums are exact. Ages count from the last touch,
-- which gives the same proportions as from the order.
weighted_touches as (
    select
        *,
        cast(case model
            when 'first_click' then if(touch_number = 1, 1, 0)
            when 'last_click' then if(touch_number = touch_count, 1, 0)
            when 'linear' then 1
            when 'position_based' then if(touch_number in (1, touch_count), greatest(2 * (touch_count - 2), 1), 1)
            when 'time_decay' then round(pow(0.5, age_us / 604800e6) * 1e10)
        end as bigint) as relative_weight
    from (
        select
            _person_key, _order_record_id, event_id, order_date, is_conversion, revenue,
            {% for name in ('session_id', 'channel', 'source', 'campaign') %}
            if(touch_number is null, orders.{{ name }}, touches.{{ name }}) as {{ name }},
            {% endfor %}
            coalesce(touch_number, 1) as touch_number,
            coalesce(touch_count, 1) as touch_count,
            coalesce(age_us, 0) as age_us,
            unnest({{ attribution_models }}) as model
        from orders
        left join touches using (_person_key, _order_record_id)
    ) as by_model
)

select
    event_id,  -- Its row in gold.orders.
    model,  -- first_click, last_click, linear, position_based (40% each to the first and the last) or time_decay (halved every 7 days).
    session_id,  -- The touch, in gold.sessions. Null for an order with neither a touch nor a session.
    channel,  -- That session's channel, or unassigned.
    source,  -- That session's source.
    campaign,  -- That session's campaign.
    cast({{ allocate('1', 9) }} as decimal(18, 9)) as weight,  -- Its share of the order. Each model's shares add up to 1.
    {{ allocate('revenue') }} as revenue,  -- That share of the net revenue, in the reporting currency.
    order_date as _order_date,
    is_conversion as _is_conversion,
    cast(touch_number as int) as _touch_number,
    _order_record_id,
    _person_key
from (
    select *, {{ sum_weights('relative_weight', '_person_key, _order_record_id, model', 'touch_number') }}
    from weighted_touches
    where relative_weight > 0
) as summed_touches
