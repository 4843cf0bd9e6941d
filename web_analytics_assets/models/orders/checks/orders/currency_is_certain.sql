/*
description: While `currency` is unset, either all orders with an amount name a currency, or none does.
severity: warn
*/
select
    count(*) as orders,
    'Orders that name no currency were taken to be in ' || reporting_currency
    || '. Set currency in settings.toml to say which is meant' as advice
from gold.orders
where
    cast($currency as text) is null
    and is_conversion
    and currency is null
    and amount > 0
    and reporting_currency is not null
group by reporting_currency
