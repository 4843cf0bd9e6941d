-- Counts the rows with spend. It is null where its exchange rate is missing.
select count(*) as row_count from marts.campaign_performance where spend is distinct from 0
