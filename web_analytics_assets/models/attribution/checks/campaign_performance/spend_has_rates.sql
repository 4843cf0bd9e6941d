/*
description: All spend in another currency has a rate.
severity: warn
*/
select
    min(event_date) as event_date,
    currency,
    'No rate is known for the spend in ' || currency
    || '. Set currency in settings.toml, and add any missing rate to exchange_rates.csv' as advice
from intermediate.campaign_spend
where spend is null
group by currency
