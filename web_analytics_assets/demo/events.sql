-- Converts the simulation's arrays to native events. The columns after `payload` are the ground truth.
with named as (
    select
        *,
        $event_names[name + 1] as event_name,
        $products[item + 1] as product,
        $platforms[platform + 1] <> 'server' as is_active,
        ['DE', 'FR', 'NL', 'GB', 'CA', 'US', 'US', 'US', 'US', 'US', 'DE'][person // 6 % 11 + 1] as country,
        country in ('DE', 'FR', 'NL') as pays_euros,
        case when event_name in ('purchase', 'refund') then 'A' || order_number end as order_id,
        case when has_traits or event_name = 'group' then 'c' || person // 24 end as account_id,
        case when event_name = 'group' then if(person // 24 % 5 = 0, 'enterprise', 'team') end as account_plan,
        opens_session or net_cents <> 0 as is_attributed,
        if(pays_euros, $euro_rates[session_day + 1]::decimal(8, 4), 1) as rate,
        case when has_items or net_cents <> 0 then list_transform(
            range(line_count),
            lambda line: {
                product_index: (item + line) % $product_count,
                price: $prices[(item + line) % $product_count + 1],
                quantity: if(line = 0, quantity, 1)
            }
        ) end as lines
    from simulated
)

select
    md5($seed || ':event:' || number)::uuid::varchar as event_id,
    case when device >= 0 then md5($seed || ':device:' || device)::uuid::varchar end as device_id,
    case when signed_in then (100000 + person)::varchar end as user_id,
    epoch_ms($origin_ms + time) as event_ts,
    epoch_ms($origin_ms + received) as received_at,
    concat(
        '{"event_name":"', event_name, '","platform":"', $platforms[platform + 1], '"',
        case when is_active then concat(
            ',"url":"https://shop.example.com/',
            case
                when order_number > 0 then 'checkout/thanks'
                when event_name = 'page_view' then $sections[item // 10 + 1]
                when event_name = 'search' then 'search?q=' || product
                when event_name = 'sign_in' then 'account'
                when event_name = 'begin_checkout' then 'checkout'
                else 'products/' || product
            end,
            $queries[entrance + 1], '"'
        ) end,
        case when entrance > 0 then ',"referrer":"' || $referrers[entrance + 1] || '"' end,
        case when opens_session then concat(
            ',"user_agent":"', $user_agents[agent + 1], '","country":"', country,
            -- Two concurrent experiments. Only the first has an effect.
            '","experiments":{"one_page_checkout":"', ['A', 'B'][variant + 1],
            '","green_button":"', ['A', 'B'][person // 10 % 2 + 1], '"}'
        ) end,
        case when account_id is not null then concat(
            ',"traits":{"plan":"', coalesce(account_plan, if(is_pro, 'pro', 'free')),
            '"},"account_id":"', account_id, '"'
        ) end,
        case when has_items then ',"items":[' || list_aggregate(list_transform(lines, lambda line: concat(
            '{"item_id":"P', line.product_index, '","item_name":"', $products[line.product_index + 1],
            '","item_category":"', $categories[line.product_index // 10 + 1],
            '","price":', line.price // 100, ',"quantity":', line.quantity, '}'
        )), 'string_agg', ',') || ']' end,
        -- Some orders are prepaid subscriptions.
        case when event_name = 'purchase' and order_number % 5 = 0 then
            ',"billing_months":' || if(order_number % 3 = 0, 12, 1)
        end,
        case when order_id is not null then ',"order_id":"' || order_id || '"' end,
        case when cents > 0 and event_name <> 'page_view' then concat(
            ',"revenue":', cents * 0.01, ',"currency":"', if(pays_euros, 'EUR', 'USD'), '"'
        ) end,
        case event_name
            when 'search' then ',"search_term":"' || product || '"'
            when 'error' then ',"severity_text":"ERROR","exception.type":"TimeoutError"'
            when 'ai_answer' then ',"gen_ai.usage.output_tokens":' || (40 + item)
            when 'sign_in' then ',"audit.action":"sign_in"'
        end,
        '}'
    ) as payload,
    person,
    is_active,
    opens_session,
    books_order,
    order_id,
    case when is_attributed then epoch_ms($origin_ms)::date + session_day::int end as day,
    case when is_attributed then $channels[session_entrance + 1] end as channel,
    case when is_attributed then $sources[session_entrance + 1] end as source,
    case when is_attributed then $campaigns[session_entrance + 1] end as campaign,
    case when net_cents <> 0 then (net_cents * 0.01 * rate)::decimal(18, 6) end as revenue,
    account_id,
    account_plan,
    case when order_id is null or net_cents <> 0 then list_transform(lines, lambda line: {
        item_id: 'P' || line.product_index,
        quantity: line.quantity,
        revenue: (0.01 * rate * divide(
            net_cents * line.price * line.quantity,
            list_sum(list_transform(lines, lambda other: other.price * other.quantity))::bigint
        ))::decimal(18, 6)
    }) end as items
from named
