/*
description: The revenue adds up to that of `gold.orders`, exactly.
*/
{% from "orders/revenue_total.include.sql" import check_revenue %}
{{ check_revenue('marts.campaign_performance') }}
