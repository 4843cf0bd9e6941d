{# A check that `rows`, a table or a subquery, has the revenue of the orders where `condition` holds. #}
{% macro check_revenue(rows, condition='true') -%}
select revenue, expected_revenue
from (select coalesce(sum(revenue), 0) as revenue from {{ rows }}) as totals
cross join (select coalesce(sum(revenue), 0) as expected_revenue from gold.orders where {{ condition }}) as expected
where revenue <> expected_revenue
{%- endmacro %}
