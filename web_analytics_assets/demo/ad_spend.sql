-- Each paid session costs one click. The names are capitalized, as in an ad platform's report.
with campaigns(source, campaign, click_cost, daily_fee) as (
    values
        ('Google', 'Brand', 0.45, 0),
        ('Google', 'Gifts', 1.20, 0),
        ('Instagram', 'Sale', 0.80, 0),
        ('Podcast', 'Sponsorship', 0, 5)  -- Its listeners follow no link, so it has no sessions.
),

sessions as (
    select day, source, campaign from read_parquet($truth_file) where opens_session
)

select
    days.day as date,
    campaigns.source,
    campaigns.campaign,
    any_value(daily_fee) + any_value(click_cost) * count(sessions.day) as spend,
    'USD' as currency
from (select distinct day from sessions) as days
cross join campaigns
left join sessions
    on
        sessions.day = days.day
        and sessions.source = lower(campaigns.source)
        and sessions.campaign = lower(campaigns.campaign)
group by all
having spend > 0
order by all
