/*
description: Under each model, the conversions and the revenue add up to those of `gold.orders`, exactly.
*/
select model, conversions, revenue, expected_conversions, expected_revenue
from (select unnest({{ attribution_models }}) as model) as models
left join (
    select model, sum(conversions) as conversions, sum(revenue) as revenue from marts.attribution group by model
) as totals using (model)
cross join (
    select count(case when is_conversion then 1 end) as expected_conversions, coalesce(sum(revenue), 0) as expected_revenue
    from gold.orders
) as expected
where coalesce(conversions, 0) <> expected_conversions or coalesce(revenue, 0) <> expected_revenue
