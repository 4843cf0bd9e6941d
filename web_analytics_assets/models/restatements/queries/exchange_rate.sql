-- Days on which a currency has another rate than the published one.
select distinct order_date
from added.intermediate.exchange_rates as new_rates
inner join removed.intermediate.exchange_rates as old_rates using (currency, order_date)
where new_rates.rate is distinct from old_rates.rate
