-- `breakdown_counts` with personal data masked, so that a masked row sums all the values that it replaces.
with segments as materialized (
    select value, unnest(string_split(replace(value, $main_origin, ''), '/')) as segment
    from (select distinct value from breakdown_counts)
),

-- A short id, or a plain word or number, can equal a product's by chance.
long_segments as materialized (
    select distinct segment
    from segments
    where length(segment) >= 12
        or (length(segment) >= 8 and regexp_matches(segment, '\d') and regexp_matches(segment, '\D'))
),

ids as (
    select user_id as segment from silver.device_user_edges where user_id in (from long_segments)
    union
    select device_id from silver.sessions where device_id in (from long_segments)
),

personal as (
    select value, list(segment) as personal_segments
    from segments
    where segment in (from ids)
        -- An e-mail address, but not an image such as logo@2x.png.
        or (regexp_matches(segment, '\w(@|%40)[\w.-]+\.[a-zA-Z]{2}') and not regexp_matches(segment, '@\dx\.'))
    group by value
)

select
    period,
    dimension,
    kind,
    if(personal_segments is null, value, array_to_string(
        list_transform(string_split(value, '/'), lambda part: if(part in personal_segments, ':id', part)), '/'
    )) as value,
    sum(columns('size|sessions|bounces|conversions|revenue'))
from breakdown_counts
left join personal using (value)
group by 1, 2, 3, 4
