-- A session can only be a touch of the orders from its start date onwards.
with changed_sessions as (
    select _person_key, session_start_date from changes.intermediate.person_sessions
    union all
    select _person_key, session_start_date from intermediate.person_sessions semi join changes.gold.sessions using (_session_key)
),

affected_orders as (
    select _person_key, order_date from changes.gold.orders
    union all
    select orders._person_key, order_date
    from gold.orders
    inner join (
        select _person_key, min(session_start_date) as first_date from changed_sessions group by _person_key
    ) as people on orders._person_key = people._person_key and order_date >= first_date
)

select _person_key, min(order_date) as since from affected_orders group by _person_key
