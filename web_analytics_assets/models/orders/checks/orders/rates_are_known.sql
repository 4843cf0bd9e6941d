/*
description: Every amount in another currency has a rate. Others are excluded from revenue.
severity: warn
*/
select
    min(order_date) as event_date,
    currency,
    'No rate is known for ' || currency || ', so its revenue is excluded. Add it to exchange_rates.csv' as advice
from intermediate.exchange_rates
where rate is null and currency in (select currency from intermediate.order_lines)
group by currency
