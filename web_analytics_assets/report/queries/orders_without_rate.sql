-- A period's orders whose revenue is unknown because the exchange rate is missing.
select count(*) as orders_without_rate
from (
    {% include "orders.include.sql" +%}
)
where is_current and revenue is null
