-- The currency of all revenue, and the orders that decide which figures a site has.
select
    count(*) as orders,
    count(*) filter (amount <> 0) as orders_with_amount,
    count(*) filter (revenue is null) as orders_without_rate,
    any_value(reporting_currency) as currency
from gold.orders
