-- Days of the orders that gained a refund, and of the refunds whose order was unknown until now.
with new_refunds as (
    select _record_id, _order_record_id from added.intermediate.order_lines where not is_sale
    except
    select _record_id, _order_record_id from removed.intermediate.order_lines where not is_sale
)

select order_date from gold.orders where _order_record_id in (select _order_record_id from new_refunds)
union
select order_date from previous.gold.orders where _order_record_id in (select _record_id from new_refunds)
