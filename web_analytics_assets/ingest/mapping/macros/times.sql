-- Times are nanoseconds since 1970 in UTC, and null where they cannot be parsed.
-- `list_transform([x], lambda y: ...)[1]` names a value so that it is computed only once.

create or replace macro is_plausible(ns, latest) as
case when ns >= 631152000000000000 then ns - 86400000000000 <= latest end;

create or replace macro from_zone(ns, zone) as case
    when zone = 'UTC' then ns
    else try(epoch_us(timezone(zone, make_timestamp(ns // 1000))) * 1000 + ns % 1000)
end;

-- `try` does not catch the error that `timezone` raises for an unknown zone, but a cast does.
create or replace macro if_known_zone(zone) as
case when try_cast('2000-01-01 00:00:00 ' || zone as timestamptz) is not null then zone end;

create or replace macro day_in(ts, zone) as case
    when zone = 'UTC' then ts::date
    else timezone(zone, timezone('UTC', ts))::date
end;

create or replace macro ns_per_unit(epoch) as case
    when epoch < 100000000000 then 1000000000
    when epoch < 100000000000000 then 1000000
    when epoch < 100000000000000000 then 1000
    else 1
end;

create or replace macro epoch_time(epoch, zone) as case
    when epoch < 0 then null
    when epoch between 19900101 and 29991231
        then from_zone(try(epoch_ns(strptime(epoch::varchar, '%Y%m%d'))), zone)
    when epoch between 19900101000000 and 29991231235959
        then from_zone(try(epoch_ns(strptime(epoch::varchar, '%Y%m%d%H%M%S'))), zone)
    else try(epoch * ns_per_unit(epoch))
end;

create or replace macro numeric_date(x) as
regexp_extract(x, '^\D*(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?:\D|$)', ['a', 'mark', 'b', 'year']);

create or replace macro order_shown(parts) as case
    when parts.a = '' then null
    when parts.a::int > 12 then 'dmy'
    when parts.b::int > 12 then 'mdy'
    when parts.a::int <> parts.b::int then if(parts.mark = '.', 'dmy', 'either')
end;

create or replace macro date_style(x varchar) as case
    when x not like '____-%' and try_cast(x as double) is null
        then list_transform([numeric_date(x)], lambda p: order_shown(p))[1]
end,
(x) as null::varchar;

create or replace macro spelled_date(x, date_order) as list_transform([numeric_date(x)], lambda p: case
    when p.a = '' then try_strptime(
        regexp_replace(regexp_replace(x, '(\d)(st|nd|rd|th)\b', '\1'), '[-/., ]+', ' ', 'g'),
        [
            '%d %b %y', '%d %b %Y', '%d %B %Y', '%b %d %y', '%b %d %Y', '%B %d %Y',
            '%Y %m %d', '%Y %b %d', '%Y%m%d'
        ]
    )
    else try_strptime(
        if(
            coalesce(nullif(order_shown(p), 'either'), date_order) = 'mdy',
            p.b || ' ' || p.a,
            p.a || ' ' || p.b
        ) || ' ' || p.year,
        ['%d %m %y', '%d %m %Y']
    )
end)[1];

-- Abbreviations such as CST and IST name several zones, so they are not parsed.
create or replace macro spelled_time(x, zone, date_order) as list_transform(
    [regexp_extract(
        regexp_replace(x, '^(\d{8})T(\d\d)(\d\d)(\d\d)', '\1 \2:\3:\4'),
        '(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?(.+?)'
        || '(?:(?:,?\s+(?:at\s+)?|T)([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d)(?:[.,](\d+))?)?'
        || '(?:[\s\x{202f}]*([ap])\.?m\.?)??'  -- Lazy, as `America/Lima` begins with `am`.
        || '\s*(Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?(?:\s*\(.*\)|\s+[a-z]{3,4}|\[.*\])?|([a-z]+/[a-z_/-]+))?)?$',
        ['day', 'h', 'm', 's', 'fraction', 'half', 'utc', 'sign', 'zone_h', 'zone_m', 'zone']
    )],
    lambda t: list_transform(
        [try(
            epoch_ns(spelled_date(t.day, date_order)) + rpad(t.fraction[:9], 9, '0')::bigint
            + 1000000000::bigint * (
                3600 * case lower(t.half)
                    when '' then ('0' || t.h)::int
                    when 'a' then t.h::int % 12
                    else t.h::int % 12 + 12
                end
                + 60 * ('0' || t.m)::int + ('0' || t.s)::int
                - if(t.sign = '-', -60, 60) * (60 * ('0' || t.zone_h)::int + ('0' || t.zone_m)::int)
            )
        )],
        lambda ns: from_zone(ns, case
            when t.zone <> '' then if_known_zone(t.zone)
            when t.utc || t.sign <> '' then 'UTC'
            else zone
        end)
    )[1]
)[1];

-- Patterns are slow, so the three most common formats are detected without one.
-- The cast to timestamp_ns drops an offset without applying it, so it must never see one.
create or replace macro common_time(x, zone) as case
    when x not like '____-__-_____:__:__%' then case
        when try_cast(x as bigint)::varchar = x then epoch_time(x::bigint, zone)
    end
    when strlen(x) = 19 or (x[20] = '.' and try_cast(x[21:] as uinteger) is not null)
        then from_zone(epoch_ns(try_cast(x as timestamp_ns)), zone)
    when ends_with(x, 'Z') and strlen(x) <= 30 and x[-2] <= '9'
        then epoch_ns(try_cast(x as timestamp_ns))
end;

create or replace macro rare_time(x, zone, date_order) as case
    when regexp_full_match(x, '\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?[+-]\d\d(:\d\d)?')
        then try(epoch_ns(try_cast(x as timestamptz)))
    when regexp_full_match(x, '\d+') then epoch_time(try_cast(x as bigint), zone)
    -- A spreadsheet's days since 1899, with too few decimals for less than a second.
    when regexp_full_match(x, '[3-6]\d{4}[.,]\d+') then from_zone(
        round((replace(x, ',', '.')::double - 25569) * 86400)::bigint * 1000000000, zone
    )
    -- 1.76726E+12, as a spreadsheet shortens it, has lost the time of day and is not parsed.
    when regexp_full_match(x, '\d+[.,]\d+|\d[.,]\d{9,}[eE]\+?\d+') then list_transform(
        [try_cast(replace(x, ',', '.') as decimal(29, 9))],
        lambda epoch: try((epoch::decimal(38, 9) * ns_per_unit(epoch))::bigint)
    )[1]
    else spelled_time(x, zone, date_order)
end;

create or replace macro text_time(x, zone, date_order) as case when x is not null then coalesce(
    common_time(x, zone), list_transform([trimmed(x)], lambda v: rare_time(v, zone, date_order))[1]
) end;

create or replace macro time_of(x timestamptz, zone, date_order) as try(epoch_ns(x)),
(x timestamp, zone, date_order) as from_zone(try(epoch_ns(x)), zone),
(x timestamp_ns, zone, date_order) as from_zone(try(epoch_ns(x)), zone),
(x bigint, zone, date_order) as epoch_time(x, zone),
(x double, zone, date_order) as text_time(as_text(x), zone, date_order),
(x, zone, date_order) as text_time(x::varchar, zone, date_order);
