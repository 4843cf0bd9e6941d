-- Vendor-specific macros.

-- Converts an epoch in local time to a local timestamp.
create or replace macro wall_clock(x) as case
    when try_cast(x as double) is null then x
    else make_timestamp_ns(text_time(x, 'UTC', null))::varchar
end;

create or replace macro clock_corrected(happened, sent, received) as list_transform(
    [list_transform([happened, sent, received], lambda x: text_time(x, 'UTC', null))],
    lambda times: try(times[3] - (times[2] - times[1]))
)[1];

-- The string under the key `member` of an OTLP value that is a list of keys and values.
create or replace macro kvlist_member(any_value_json, member) as case
    when contains(any_value_json, 'kvlistValue') then try(json_extract_string(
        list_filter(
            json_extract(any_value_json, '$.kvlistValue.values[*]')::json[],
            lambda pair: json_extract_string(pair, '/key') = member
        )[1],
        '/value/stringValue'
    ))
end;

-- Snowplow's contexts: a member of the first one whose schema has a name, or of a column's first.
create or replace macro context_member(contexts, name, member) as case
    when contains(contexts, name) then try(json_extract_string(
        list_filter(json_extract(contexts, '$.data[*]')::json[], lambda c: contains(c ->> 'schema', name))[1],
        '/data/' || member
    ))
end;

-- The members of all of them as one object. Earlier ones take precedence.
create or replace macro entities_as_object(contexts) as try(list_reduce(
    json_extract(contexts, '$.data[*].data')::json[], lambda found, next: json_merge_patch(next, found), '{}'::json
))::varchar;

create or replace macro get_entity_member(contexts, wildcard_path) as
list_any_value(try(json_extract_string(contexts, wildcard_path)));

create or replace macro first_member(contexts, key_pattern) as
regexp_extract(contexts, '(?i)"' || key_pattern || '"\s*:\s*"([^"]*)"', 1);

create or replace macro first_number(contexts, key_pattern) as
nullif(regexp_extract(contexts, '(?i)"' || key_pattern || '"\s*:\s*"?(-?[\d.]+(?:e[+-]?\d+)?)', 1), '');

-- Derived ids read the next two through `[id_fields]`, so they must not change.
create or replace macro is_server_library(name) as regexp_matches(
    lower(name), 'node|python|ruby|php|java\b|\bgo\b|\.net|dotnet|csharp|elixir|rust|\brs\b|clojure|server|edge'
);

create or replace macro platform_named(name) as case
    when regexp_matches(lower(name), '\bios\b|iphone|ipad|swift') then 'ios'
    when regexp_matches(lower(name), 'android|kotlin') then 'android'
    when regexp_matches(lower(name), '\bweb\b|browser|\bjs\b|javascript') then 'web'
end;

-- A Mac with an iOS browser is an iPad in desktop mode.
create or replace macro device_type_named(name) as case
    when regexp_matches(name, '(?i)ipad|tablet|galaxy tab|kindle|^mac\b.*\bios\b') then 'tablet'
    when regexp_matches(name, '(?i)phone|ipod|mobile|android|\bios\b|blackberry') then 'mobile'
    when regexp_matches(name, '(?i)windows|\bmac|linux|ubuntu|chrom(e|ium) ?os') then 'desktop'
end;

create or replace macro os_named(name) as case
    when regexp_matches(name, '(?i)iphone|ipad|ipod|\bios\b') then 'iOS'
    else nullif(regexp_extract(name, '(?i)android|windows|\bmac(?: ?os(?: x)?)?|linux|ubuntu|chrom(?:e|ium) ?os'), '')
end;

create or replace macro click_id_name(gclid, gbraid, wbraid, msclkid, dclid, fbclid, ttclid, twclid, li_fat_id) as case
    when gclid is not null then 'gclid'
    when gbraid is not null then 'gbraid'
    when wbraid is not null then 'wbraid'
    when msclkid is not null then 'msclkid'
    when dclid is not null then 'dclid'
    when fbclid is not null then 'fbclid'
    when ttclid is not null then 'ttclid'
    when twclid is not null then 'twclid'
    when li_fat_id is not null then 'li_fat_id'
end;

create or replace macro price_times(price, quantity) as try(
    (price::decimal(18, 6) * coalesce(quantity, '1')::decimal(38, 6))::decimal(18, 6)
);

-- The events of Segment's e-commerce specification whose `total` is the order's.
create or replace macro is_order_event(name) as regexp_matches(
    name, '(?i)^(order[ _](completed|updated|refunded|cancell?ed)|(completed|refunded)[ _]order)$'
);

-- The call behind a row of a Segment table that has no event column: by the name of the file or of
-- its directory, above any partition or date directories, else by the values.
-- `name` is a screen's, or a trait.
create or replace macro segment_call(file, type, previous_id, page, group_id, name, not_of_a_screen) as coalesce(
    map {'pages': 'page', 'screens': 'screen', 'identifies': 'identify', 'groups': 'group', 'aliases': 'alias'}[
        regexp_extract(
            lower(file),
            '^(?:.*[^a-z])?(pages|screens|identifies|groups|aliases)(?:[^a-z/][^/]*)?(?:/[^/]*=[^/]*|/[\d_-]+)*(?:/[^/]*)?$',
            1
        )
    ],
    case
        when type in ('track', 'page', 'screen', 'identify', 'group', 'alias') then type
        when previous_id is not null then 'alias'
        when page is not null then 'page'
        when group_id is not null then 'group'
        when name is not null and not_of_a_screen is null then 'screen'
        else 'identify'
    end
);

-- On other GA4 events `value` is a score or a guess, or counts millionths as in an app store's.
create or replace macro ga4_value_is_money(name) as name in (
    'purchase', 'refund', 'add_to_cart', 'begin_checkout', 'add_shipping_info', 'add_payment_info'
);

create or replace macro ga4_in_usd(name, purchase, refund, value) as coalesce(
    nullif(try_cast(purchase as decimal(18, 6)), 0),
    nullif(try_cast(refund as decimal(18, 6)), 0),
    case when ga4_value_is_money(name) or name in (
        'in_app_purchase', 'app_store_subscription_convert', 'app_store_subscription_renew', 'app_store_refund'
    ) then nullif(try_cast(value as decimal(18, 6)), 0) end
);

-- GA4 writes (not set), (direct) or <Other> where it has no value.
create or replace macro ga4_is_known(x) as coalesce(x not like '(%)' and x not like '<%>', false);

-- Selects `own_value` or `session_value` by the other arguments, which all campaign fields share.
-- An event's own `referral` or `organic` only restates its referrer, also after a click on an ad.
create or replace macro ga4_campaign_field(
    own_value, session_value, own_source, own_medium, cross_channel_source, manual_source
) as case
    when not ga4_is_known(coalesce(cross_channel_source, manual_source)) then own_value
    when lower(own_medium) in ('referral', 'organic') then session_value
    when ga4_is_known(own_source) or ga4_is_known(own_medium) then own_value
    else session_value
end;

-- Scores how likely an id is library-generated: highest with Mixpanel's prefix, then as a
-- version 7 UUID or the five hex groups of older browser libraries, then as any UUID.
create or replace macro anonymity(id) as case
    when starts_with(id, '$device:') then 3
    when regexp_full_match(id, '(?i)[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[\da-f]{4}-[\da-f]{12}') then 2
    when regexp_full_match(id, '[\da-f]{12,}(-[\da-f]+){4}') then 2
    when regexp_full_match(id, '(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}') then 1
    else 0
end;

-- The two ids of an undirected call, as [the likelier device, the likelier user].
create or replace macro device_then_user(one, other, device) as case
    when one = device then [one, other]
    when other = device or anonymity(other) > anonymity(one) then [other, one]
    else [one, other]
end;

-- PostHog documents the anonymous id as the distinct_id, and callers use both argument orders.
create or replace macro posthog_alias(distinct_id, alias, device, is_identified) as list_transform(
    [{'id': distinct_id, 'other': alias, 'device': device, 'known': is_identified}],
    lambda sent: case
        when sent.known = 'true' and sent.id is distinct from sent.device then [sent.other, sent.id]
        when sent.known = 'false' then [sent.id, sent.other]
        else device_then_user(sent.id, sent.other, sent.device)
    end
)[1];

create or replace macro mixpanel_merge(ids, distinct_id, device) as list_transform(
    [{'ids': try(json_extract_string(ids, '$[*]'))::text[], 'id': distinct_id, 'device': device}],
    lambda sent: list_transform(
        device_then_user(
            sent.ids[if(sent.ids[1] = sent.id, 2, 1)], sent.ids[if(sent.ids[1] = sent.id, 1, 2)], sent.device
        ),
        lambda id: replace(id, '$device:', '')
    )
)[1];
