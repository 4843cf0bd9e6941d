/*
layer: gold
description: One row per person, with their first traffic source, latest traits and order totals.
grain: [resolved_id]
scope: [_person_key]
unfiltered_inputs: [gold.sessions, intermediate.session_traits, intermediate.device_keys]
implied_by:
  intermediate.device_keys: intermediate.session_identities
  intermediate.person_keys: intermediate.session_identities
  intermediate.person_sessions: gold.sessions
*/
with activity as (
    select
        _person_key,
        min(first_active) as first_seen,
        max(last_active) as last_seen,
        count(distinct case when synthetic_devices._device_key is null then identities._device_key end) as devices
    from intermediate.session_identities as identities
    left join (select _device_key from intermediate.device_keys where starts_with(device_id, 'user:') or starts_with(device_id, 'session:')) as synthetic_devices
        on identities._device_key = synthetic_devices._device_key
    group by _person_key
),

active_sessions as materialized (
    select _person_key, _session_key, session_start
    from intermediate.person_sessions
    where last_active_position is not null
),

session_totals as materialized (
    select _person_key, count(*) as sessions, min(session_start) as session_start
    from active_sessions
    group by _person_key
),

first_touches as (
    select first_sessions._person_key, session_details.channel, session_details.source, session_details.medium, session_details.campaign, session_details.landing_page
    from gold.sessions as session_details
    inner join (select * from active_sessions semi join session_totals using (_person_key, session_start)) as first_sessions
        on session_details._session_key = first_sessions._session_key
    qualify row_number() over (partition by first_sessions._person_key order by session_details.channel, session_details.session_id) = 1
),

traits as (
    select
        _person_key,
        {% for name in dimensions %}
        max({'time': _at_{{ name }}, 'value': _d_{{ name }}}) filter (where _d_{{ name }} is not null) as _d_{{ name }},
        {% endfor %}
        max({'time': country_at, 'value': country}) filter (where country is not null) as latest_country
    from intermediate.session_traits
    inner join intermediate.session_identities as identities
        on
            session_traits._session_key = identities._session_key
            and session_traits.event_date = identities.event_date
            and session_traits.user_id is not distinct from identities.user_id
    group by _person_key
),

accounts as (
    select _person_key, max({'time': event_ts, 'value': account_id}) as latest_account
    from intermediate.session_identities as identities
    inner join intermediate.account_events as events
        on
            identities._session_key = events._session_key
            and identities.event_date = events.event_date
            and identities.user_id is not distinct from events.user_id
    group by _person_key
),

order_totals as (
    select
        _person_key,
        count(case when is_conversion then 1 end) as orders,
        sum(revenue) as revenue,
        min(case when is_conversion then order_ts end) as first_order_ts
    from gold.orders
    group by _person_key
)

select
    resolved_id,  -- The person.
    case when _person_key < 0 then substr(resolved_id, 3) end as user_id,  -- Null for a device that nobody signed in on.
    first_seen,  -- Time of their first active event, in UTC. Null with none.
    last_seen,  -- Time of their last active event, likewise.
    devices,  -- Devices that their events came from.
    coalesce(session_totals.sessions, 0) as sessions,  -- Sessions in which they have an active event.
    coalesce(vendor_channel, channel) as first_channel,  -- The channel of their first active session or, if they are pre-existing, of their first visit by the vendor.
    if(vendor_channel is null, source, vendor_source) as first_source,  -- The source of that session or visit.
    if(vendor_channel is null, medium, vendor_medium) as first_medium,  -- Its medium.
    if(vendor_channel is null, campaign, vendor_campaign) as first_campaign,  -- Its campaign.
    landing_page as first_landing_page,  -- The landing page of their first active session.
    traits.latest_country.value as country,  -- The latest country of an active event.
    accounts.latest_account.value as account_id,  -- The latest account that their events name.
    coalesce(order_totals.orders, 0) as orders,  -- Their orders.
    cast(coalesce(revenue, 0) as decimal(38, 6)) as revenue,  -- Their net revenue, in the reporting currency.
    first_order_ts,  -- Time of their first order, in UTC.
    coalesce(is_listed, false) as is_preexisting,  -- They visited before their first active event here, so they are never new.
    {% for name in dimensions %}traits._d_{{ name }}.value as "{{ name }}",  -- The latest non-null value of this dimension.
    {% endfor %}
    _person_key
from intermediate.person_keys
inner join activity using (_person_key)
left join session_totals using (_person_key)
left join first_touches using (_person_key)
left join (select *, true as is_listed from intermediate.preexisting_people) as preexisting using (_person_key)
left join traits using (_person_key)
left join accounts using (_person_key)
left join order_totals using (_person_key)
