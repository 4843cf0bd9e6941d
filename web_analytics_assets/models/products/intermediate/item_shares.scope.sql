select _order_record_id from changes.intermediate.order_lines where items is not null
