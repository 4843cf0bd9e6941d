/*
description: The source that a session would have if it were tagged with each source in `ad_spend.csv`.
grain: [source_as_written]
*/
with unclassified as (
    select distinct
        source as source_as_written,
        cast(null as text) as landing_page,
        source as origin_tags,
        '' as origin_host,
        '' as origin_restated
    from intermediate.ad_spend
),

{% include "channels/classification.include.sql" %}

select source_as_written, source from with_channels
