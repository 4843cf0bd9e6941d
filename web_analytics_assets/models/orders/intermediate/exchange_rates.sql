/*
description: >
  The rate of each other currency on each day with an order or spend in it, or null if none is known. The SQL
  lists the required rates, and any rate that the file defines for the reporting currency itself.
grain: [currency, order_date]
columns:
  currency: Its code.
  order_date: The day.
  rate: Units of the reporting currency for one of this.
  rate_date: The date of that rate.
  is_from_ecb: Whether it is the ECB's.
*/
select distinct currency, order_date, reporting_currency
from intermediate.order_channels
inner join (
    select _order_record_id, currency, reporting_currency
    from intermediate.order_lines
    inner join intermediate.reporting_currency as reporting on currency <> reporting.reporting_currency
) as foreign_lines using (_order_record_id)
union
select currency, event_date, reporting.reporting_currency
from intermediate.ad_spend
inner join intermediate.reporting_currency as reporting on currency <> reporting.reporting_currency
union
select currency, day, reporting.reporting_currency
from intermediate.user_defined_rates
inner join intermediate.reporting_currency as reporting on currency = reporting.reporting_currency
