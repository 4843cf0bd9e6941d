{# The scope of the models that read `converted_lines`. #}
select _order_record_id from changes.intermediate.order_lines
union all
select _order_record_id from changes.intermediate.order_channels
union all
select _order_record_id from intermediate.order_channels
where
    order_date in (select order_date from changes.intermediate.exchange_rates)
    or exists (select 1 from changes.intermediate.reporting_currency)
union all
select _order_record_id from intermediate.order_channels semi join changes.intermediate.session_accounts using (_session_key)
union all
select _order_record_id from intermediate.order_lines semi join changes.intermediate.session_accounts using (_session_key)
