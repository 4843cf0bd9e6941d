-- The orders of both periods. With filters, only those of the selected sessions.
select *, order_date >= $first as is_current
from {{ "selected_orders" if is_filtered else stored("gold.orders") }}
where order_date between $previous_first and $last
