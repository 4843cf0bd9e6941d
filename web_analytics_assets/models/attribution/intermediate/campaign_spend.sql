/*
description: >
  The rows of `ad_spend.csv` in the reporting currency. If there is none, a file with one currency
  needs no rate. `spend` is null where no rate is known.
empty_without: intermediate.ad_spend
*/
select
    event_date,
    sources.source,
    campaign,
    spend_rows.currency,
    cast(spend * if(
        coalesce(contains(other_currencies, reporting.reporting_currency), false)
        or coalesce(spend_rows.currency = reporting.reporting_currency, spend_rows.currency is null or currency_count = 1),
        cast(1 as decimal(19, 12)),
        rate
    ) as decimal(38, 6)) as spend
from intermediate.ad_spend as spend_rows
cross join intermediate.reporting_currency as reporting
cross join (select count(distinct currency) as currency_count from intermediate.ad_spend) as currencies
left join intermediate.spend_sources as sources on spend_rows.source = sources.source_as_written
left join intermediate.exchange_rates as rates on spend_rows.currency = rates.currency and event_date = rates.order_date
