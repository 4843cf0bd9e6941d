-- Conversion of raw values to text and to ids.

create or replace macro as_text(x varchar) as x,
(x double) as case
    when x = trunc(x) and abs(x) < 1e38 then x::hugeint::varchar
    when not isnan(x) then x::varchar
end,
(x float) as case when x = trunc(x) and abs(x) < 1e38 then x::hugeint::varchar else x::varchar end,
(x bigint) as x::varchar,
(x hugeint) as x::varchar,
(x) as x::varchar;

-- Marks a value without which an entry is dropped. See `expressions.translate_entry`.
create or replace macro required(x) as x;

create or replace macro trimmed(x) as case
    when x >= '!' and x < '~' and x[-1] between '!' and '~' then x
    else nullif(trim(x, e' \t\r\n' || chr(160) || chr(8203) || chr(65279)), '')
end;

-- Most ids are longer than any placeholder with letters, and need not be lower-cased.
create or replace macro unless_placeholder(x, placeholders, longest_word, without_letters) as case
    when x is null or (strlen(x) > longest_word and list_position(without_letters, x) is null) then x
    when list_position(placeholders, lower(x)) is null then x
end;

-- The JSON reader turns 42.0 and 123.4567890 into doubles. As ids they are 42 and as written.
create or replace macro json_id(x, document, path, raw, number_pattern) as case
    when not contains(x, '.') or x is null then x
    when json_type(document, path) <> 'DOUBLE' then x
    when ends_with(x, '.0') then x[:-3]
    else coalesce(
        list_filter(regexp_extract_all(raw, number_pattern, 1), lambda n: n::double = x::double)[1],
        x
    )
end;

create or replace macro whole_number(x) as case
    when ends_with(x, '0') and contains(x, '.') then regexp_replace(x, '^(0|-?[1-9]\d*)\.0+$', '\1')
    else x
end;

create or replace macro if_rounded(id) as
case when contains(id, '+') then case when regexp_full_match(id, '\d([.,]\d+)?[eE]\+\d+') then id end end;
