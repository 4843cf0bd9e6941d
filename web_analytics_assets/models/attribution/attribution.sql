/*
layer: marts
description: Each day's orders by the campaign that each model credits. Filter on one `model`.
grain: [event_date, model, channel, source, campaign]
scope: [event_date]
*/
select
    _order_date as event_date,  -- The order's day, in the reporting zone.
    model,  -- As in gold.order_attribution.
    channel,  -- The credited channel, or unassigned.
    source,  -- The credited source.
    campaign,  -- The credited campaign.
    cast(sum(if(_is_conversion, weight, 0)) as decimal(38, 9)) as conversions,  -- Its shares of orders, added up.
    cast(coalesce(sum(revenue), 0) as decimal(38, 6)) as revenue  -- Its shares of their net revenue, in the reporting currency.
from gold.order_attribution
group by _order_date, model, channel, source, campaign
