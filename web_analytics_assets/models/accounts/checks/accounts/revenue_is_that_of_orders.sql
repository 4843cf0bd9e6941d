/*
description: The revenue adds up to that of the orders that have an account, exactly.
*/
{% from "orders/revenue_total.include.sql" import check_revenue %}
{{ check_revenue('gold.accounts', 'account_id is not null') }}
