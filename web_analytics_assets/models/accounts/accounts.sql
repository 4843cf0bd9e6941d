/*
layer: gold
description: One row for each account that an event names, with its activity, orders and latest traits.
grain: [account_id]
empty_without: intermediate.account_events
*/
with traits as (
    select
        {% for name in dimensions %}
        max({'time': event_ts, 'value': _d_{{ name }}}) filter (where _d_{{ name }} is not null) as _d_{{ name }},
        {% endfor %}
        account_id
    from intermediate.account_events
    group by account_id
),

activity as (
    select account_id, min(first_seen) as first_seen, max(last_seen) as last_seen
    from intermediate.account_activity
    group by account_id
),

session_totals as (
    select account_id, count(distinct resolved_id) as people, count(*) as sessions
    from gold.sessions
    where account_id is not null
    group by account_id
),

order_totals as (
    select account_id, count(case when is_conversion then 1 end) as orders, sum(revenue) as revenue
    from gold.orders
    where account_id is not null
    group by account_id
)

select
    account_id,  -- The company or other group, as sent.
    first_seen,  -- Time of its first active event, in UTC. Null with none.
    last_seen,  -- Time of its last active event, likewise.
    coalesce(session_totals.people, 0) as people,  -- The people of its sessions.
    coalesce(session_totals.sessions, 0) as sessions,  -- Its rows in gold.sessions.
    coalesce(order_totals.orders, 0) as orders,  -- Its orders.
    cast(coalesce(revenue, 0) as decimal(38, 6)) as revenue,  -- Their net revenue, in the reporting currency.
    {% for name in dimensions %}traits._d_{{ name }}.value as "{{ name }}",  -- The latest non-null value of this dimension in its group calls.
    {% endfor %}
from traits
left join activity using (account_id)
left join session_totals using (account_id)
left join order_totals using (account_id)
