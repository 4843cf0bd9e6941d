/*
layer: marts
description: >
  Each day's spend from `ad_spend.csv`, sessions and orders by source and campaign, under
  `attribution_model`. Direct and untagged traffic has rows too, with nulls.
grain: [event_date, source, campaign]
scope: [event_date]
*/
with measures as (
    select
        session_start_date as event_date, source, campaign, cast(0 as decimal(38, 6)) as spend, count(*) as sessions,
        cast(0 as decimal(38, 9)) as conversions, cast(0 as decimal(38, 6)) as revenue
    from intermediate.session_channels
    group by session_start_date, source, campaign
    union all
    select event_date, source, campaign, 0, 0, conversions, revenue from marts.attribution where model = $attribution_model
    union all
    select event_date, source, campaign, spend, 0, 0, 0 from intermediate.campaign_spend
)

select
    event_date,  -- The day of the spend, the session or the order, in the reporting zone.
    source,  -- As in gold.sessions.
    lower(campaign) as campaign,  -- In lower case.
    case when count(spend) = count(*) then sum(spend) end as spend,  -- In the reporting currency. Null if no rate is known.
    cast(sum(sessions) as bigint) as sessions,  -- Sessions that began with it.
    sum(conversions) as conversions,  -- Its shares of orders, added up.
    sum(revenue) as revenue  -- Its shares of their net revenue, in the reporting currency.
from measures
group by event_date, source, lower(campaign)
