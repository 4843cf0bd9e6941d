/*
layer: gold
description: >
  One row per session with an active event, with its person, traffic source and conversions.
grain: [session_id]
time_column: session_start_date
scope: [_session_key]
unfiltered_inputs: [intermediate.user_keys]
implied_by:
  intermediate.user_keys: intermediate.person_sessions
*/
with session_people as (
    select _session_key, arg_max(_person_key, last_active_position) as _person_key
    from intermediate.person_sessions
    group by _session_key
),

order_totals as (
    select _session_key, count(case when is_conversion then 1 end) as conversions, sum(revenue) as revenue
    from gold.orders
    group by _session_key
)

select
    session_id,  -- As in silver.sessions.
    coalesce('u:' || user_keys.user_id, 'd:' || device_id) as resolved_id,  -- The person of its last active event.
    device_id,  -- The device.
    platform,  -- Null if no event of the session names one.
    facts.session_start,  -- Time of the first active event, in UTC.
    facts.session_end,  -- Time of the last active event, in UTC.
    facts.session_start_date,  -- Day of the first active event, in the reporting zone.
    cast(epoch_us(facts.session_end) - epoch_us(facts.session_start) as double) / 1000000
        as duration_seconds,  -- session_end minus session_start.
    facts.event_count,  -- Active events.
    page_views,  -- Events named in `page_view_events`.
    page_views >= 2
    or coalesce(conversions, 0) > 0
    or facts.session_end > facts.session_start + interval 10 second
        as is_engaged,  -- It has two page views, or a conversion, or lasts over 10 seconds. Else it is a bounce.
    landing_page,  -- The first page viewed.
    exit_page,  -- The last page viewed.
    traffic.referrer_host,  -- The external host that referred its first view.
    channel,  -- A user-defined channel, or direct, organic_search, paid_search, organic_social, paid_social, paid_other, email, display, affiliate, ai_assistant, referral or other_campaign.
    source,  -- The provider, such as google, else the tag or the referring host. In lower case.
    medium,  -- From its tags or its click id. Else organic or referral, or cpc or display from an ad network's host.
    campaign,  -- From its tags.
    term,  -- From its tags.
    content,  -- From its tags.
    device_type,  -- desktop, mobile, tablet or other. This and the following columns take the session's first non-null value.
    browser,  -- The browser, without its version.
    os,  -- The operating system, without its version.
    country,  -- The ISO two-letter code.
    region,  -- As the vendor sent it.
    city,  -- As the vendor sent it.
    language,  -- A tag such as en-us.
    tracker,  -- The name of the events' format.
    stream,  -- The vendor's id of the site or app.
    account_id,  -- The first account that its events name, else the person's latest before it, else their first.
    coalesce(conversions, 0) as conversions,  -- Its orders.
    cast(coalesce(revenue, 0) as decimal(38, 6)) as revenue,  -- Their net revenue, in the reporting currency.
    {% for name in dimensions %}_d_{{ name }} as "{{ name }}",  -- The session's first non-null value of this dimension.
    {% endfor %}
    facts._session_key
from intermediate.session_facts as facts
inner join intermediate.session_channels as traffic on facts._session_key = traffic._session_key
inner join silver.sessions as silver_sessions on facts._session_key = silver_sessions._session_key
inner join session_people on facts._session_key = session_people._session_key
left join intermediate.user_keys on session_people._person_key = user_keys._user_key
left join intermediate.session_accounts on facts._session_key = session_accounts._session_key
left join order_totals on facts._session_key = order_totals._session_key
