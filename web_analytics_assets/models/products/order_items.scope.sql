{% include "orders/changed_orders.include.sql" %}
