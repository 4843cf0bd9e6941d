{# The CTE `converted_lines`: each order and refund, with its `value` in the reporting currency. #}
converted_lines as (
    select *, amount * rate as value
    from (
        select
            lines._order_record_id,
            lines._record_id,
            is_sale,
            amount,
            rate_date,
            if(coalesce(lines.currency = reporting.reporting_currency, true), cast(1 as decimal(19, 12)), rate) as rate
        from intermediate.order_lines as lines
        inner join intermediate.order_channels as attribution on lines._order_record_id = attribution._order_record_id
        cross join intermediate.reporting_currency as reporting
        left join intermediate.exchange_rates as rates
            on lines.currency = rates.currency and attribution.order_date = rates.order_date
        where not is_repeat
    ) as rated_lines
)
