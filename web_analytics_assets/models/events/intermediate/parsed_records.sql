/*
kind: source
description: >
  Every bronze record with its parsed fields and its rejection reason, if any. `mapped` has a batch
  of records under the native field names, with times in nanoseconds. The macros are defined in each
  subject's `parsing.macros.sql`. Pages, clients and items are normalized once for each distinct value.
grain: [_record_id]
time_column: event_date
*/
with with_timestamps as (
    select
        * exclude (event_ts),
        case
            -- A `received_at` from before 1990 is not used to validate `event_ts`.
            when is_plausible(event_ts, least(load_time, if(is_plausible(received_at, received_at), received_at, null)))
                and event_ts >= earliest_time
                then event_ts
            when is_plausible(received_at, load_time) then received_at
        end as validated_time,
        event_ts as sent_time,
        lower(replace(event_name, ' ', '_')) as name_key,
        coalesce(device_id, 'user:' || user_id, case when not is_server then 'session:' || session_id end)
            as effective_device_id
    from mapped
),

keyed as (
    select
        *,
        make_timestamp(validated_time // 1000) as event_ts,
        case when not malformed then coalesce(
            without_suffix(event_id, effective_device_id, name_key, validated_time // 1000),
            md5($content)
        ) end as claimed_id,
        case when malformed then null when event_id is null then md5($comparable_content) else duplicate_key end
            as content_key,
        event_id is null as id_is_derived,
        coalesce(if_rounded(user_id), if_rounded(device_id), if_rounded(event_id)) as rounded_id,
        pack_tags(campaign_source, campaign_medium, campaign_name, campaign_term, campaign_content, click_id)
            as sent_tags
    from with_timestamps
),

-- The fields that a batch has no source for stay constants, which need no memory.
stored as materialized (
    select columns(lambda name: not list_contains($absent_fields, name)) from keyed
),

staged as not materialized (
    select *, $absent_field_nulls from stored
),

tagged_pages as (
    select *, merged_tags(nullif(url_tags, ''), nullif(vendor_tags, '')) as all_tags
    from (
        select *, url_tags(url, $click_ids) as url_tags, vendor_tags(sent_tags) as vendor_tags
        from (select distinct url, referrer, sent_tags from staged)
    )
),

pages as (
    select
        url as page_url,
        referrer as page_referrer,
        sent_tags as page_tags,
        page_of(url) as url_page,
        referring_host(referrer, url) as referrer_host,
        case when not restates_referrer(url_tags, all_tags) then all_tags end as tags,
        case when restates_referrer(url_tags, all_tags) then unless_own_site(all_tags, url) end as restated_referrer
    from tagged_pages
),

clients as (
    select
        user_agent as client_agent,
        device_type as client_type,
        browser as client_browser,
        os as client_os,
        country as client_country,
        nullif(split_part(device, '|', 1), '') as known_device_type,
        nullif(split_part(device, '|', 2), '') as known_browser,
        nullif(split_part(device, '|', 3), '') as known_os,
        case when country is not null then nullif(country_code(country), '') end as known_country,
        case when $exclude_bots and user_agent is not null then is_crawler(user_agent) end as is_bot
    from (
        select *, device_of(user_agent, device_type, browser, os) as device
        from (select distinct user_agent, device_type, browser, os, country from staged)
    )
),

item_lists as (
    select
        items as sent_items,
        decimal_separator as item_separator,
        is_returned as item_is_returned,
        normalize_items(items, decimal_separator, is_returned, $placeholder_ids) as known_items
    from (
        select distinct items, decimal_separator, coalesce(is_refund or revenue < 0, false) as is_returned
        from staged left join $event_roles using (name_key)
        where items is not null
    )
),

enriched as (
    select
        *,
        money_role(is_step, is_refund, is_conversion, event_name, revenue) as money_role,
        case when is_call is null then coalesce(screen_name, url_page) end as page
    from staged
    left join $event_roles using (name_key)
    left join pages
        on url is not distinct from page_url
        and referrer is not distinct from page_referrer
        and sent_tags is not distinct from page_tags
    left join clients
        on user_agent is not distinct from client_agent
        and device_type is not distinct from client_type
        and browser is not distinct from client_browser
        and os is not distinct from client_os
        and country is not distinct from client_country
    left join item_lists
        on items = sent_items
        and decimal_separator is not distinct from item_separator
        and coalesce(is_refund or revenue < 0, false) = item_is_returned
),

events as (
    select
        * replace (
            effective_device_id as device_id,
            if(is_server, null, platform) as platform,
            if(money_role in ('refund', 'cancellation'), -abs(revenue), revenue) as revenue,
            currency_code(currency) as currency,
            known_items as items,
            known_device_type as device_type,
            known_browser as browser,
            known_os as os,
            known_country as country,
            if_known(region) as region,
            if_known(city) as city,
            lower(replace(if_known(language), '_', '-')) as language
        ),
        day_in(event_ts, $timezone) as event_date,
        is_named_passive is not null or (is_server and (money_role is not null or is_call is not null))
            as is_passive,
        is_server and device_id is null and url is null and screen_name is null as is_background,
        coalesce(is_bot and not is_server and coalesce(platform, 'web') = 'web', false) as is_crawled
    from enriched
),

with_reasons as (
    select
        *,
        case
            when malformed then 'malformed'
            when validated_time is null then 'bad_timestamp'
            when $is_excluded then 'excluded'
            when user_id is not null then null
            when device_id is null then 'no_identity'
            when is_crawled then 'bot'
        end as reason
    from events
)

select
    _record_id,
    load_id,
    first_load_id,  -- The appended parts of a file rank as one load.
    tracker,  -- The format's name.
    is_provisional,  -- A complete duplicate takes precedence.
    claimed_id,  -- The id that was sent, else one derived from the content.
    nullif(content_key, claimed_id) as content_key,  -- The deduplication key, if it differs from the id.
    hash(case when id_is_derived then content_key else get_id_stem(claimed_id) end) as _id_hint,  -- A hash that only selects duplicate candidates.
    id_is_derived,  -- Identical rows of one file are then separate events.
    coalesce(is_short_id(claimed_id), false) as id_is_short,  -- Duplicates must then have the same time too.
    event_ts,  -- UTC.
    cast(validated_time % 1000 as smallint) as extra_nanoseconds,  -- The sub-microsecond part of the time.
    event_date,  -- The day in the reporting zone.
    device_id,
    case when distinct_id is distinct from user_id then distinct_id end as distinct_id,  -- For erasure.
    {{ record_fields }}
    {% for name in dimensions %}_d_{{ name }},
    {% endfor %}
    name_key,
    is_server,
    is_group_call,  -- Its dimension values describe its account.
    is_passive,  -- Independent of `server_events_are_active`.
    is_background,  -- From a server, with neither a device nor a URL.
    case when items is not null then case when is_product_view then 'view' when is_cart_add then 'cart_add' end end
        as item_action,  -- `view` or `cart_add`, for an event with items.
    money_role,
    case when money_role is not null and url is not null then nullif(page_domain(url_start(url)), '') end
        as order_domain,  -- The registrable domain of a sale's or a refund's page.
    coalesce(reason = 'no_identity' and not (is_server or is_crawled) and page <> '', false)
        as lacks_consent,  -- A person's event on a page, with no identity.
    coalesce(page, '') <> '' and not is_passive and (is_view is not null or event_name is null)
    and (device_id is not null or lacks_consent) as is_view,
    case when page is null and url is not null then '' else nullif(page, url) end as other_page,  -- Its page, if that is not its URL. Empty for none.
    referrer_host,
    tags,
    restated_referrer,
    case when sent_revenue is not null and revenue is null and regexp_matches(sent_revenue, '\pN')
        then sent_revenue
    end as unread_revenue,
    case when is_plausible(first_visit_ts, validated_time) then day_in(make_timestamp(first_visit_ts // 1000), $timezone) end
        as first_visit_date,  -- The day of the device's first visit, by the vendor.
    first_visit_tags(first_visit_source, first_visit_medium, first_visit_campaign) as first_visit_tags,
    try_cast(device_session_number as int) as device_session_number,
    reason,  -- The rejection reason. Null for a valid record.
    rounded_id,
    date_style,  -- The date order implied by a date such as 13/04/2026: dmy, mdy or either.
    decimal_style  -- The decimal separator implied by the revenue.
from with_reasons
