-- The scalar members of an item as text. Keys are in lower case, without punctuation.
create or replace macro parse_item(item) as {
    'keys': list_transform(json_keys(item), lambda key: lower(regexp_replace(key, '[^a-zA-Z0-9]+', '', 'g'))),
    'types': json_type(item, '$.*'),
    'texts': json_extract_string(item, '$.*')
};

-- For each list of synonyms, the {text, is_string} of the first that `item` has a value for.
-- The first list is the id's, and those after the fifth are numbers'.
create or replace macro find_item_members(item, synonym_lists, placeholder_ids) as list_transform(
    synonym_lists,
    lambda synonyms, list_index: list_filter(
        list_transform(
            list_filter(
                list_transform(synonyms, lambda synonym: list_position(item.keys, synonym)),
                lambda n: item.types[n] in ('VARCHAR', 'BIGINT', 'UBIGINT', 'DOUBLE')
            ),
            lambda n: {'text': trimmed(item.texts[n]), 'is_string': item.types[n] = 'VARCHAR'}
        ),
        lambda member: case
            when list_index = 1 and list_contains(placeholder_ids, lower(member.text)) then false
            else list_index > 5 and regexp_matches(member.text, '\pN') or if_known(member.text) is not null
        end
    )[1]
);

-- Refunds write prices and quantities with either sign. Elsewhere a negative one is a discount or a return.
create or replace macro parse_item_number(member, separator, is_refund) as list_transform(
    [if(member.is_string, amount_of(member.text, separator), try_cast(member.text as decimal(18, 6)))],
    lambda number: if(is_refund, abs(number), number)
)[1];

create or replace macro format_item_number(number) as rtrim(rtrim(number::varchar, '0'), '.');

-- `items` has an array of objects or one object. Returns a non-empty array with the native keys, or
-- null. A price is null where price times quantity does not fit an amount.
create or replace macro normalize_items(items varchar, separator, is_refund, placeholder_ids) as nullif(to_json(list_transform(
    list_transform(
        list_filter(
            list_transform(
                list_transform(
                    try(json_extract(if(is_object(items), '[' || items || ']', items), '$[*]')),
                    lambda sent_item: parse_item(sent_item)
                ),
                lambda parsed_item: find_item_members(parsed_item, [
                    ['itemid', 'productid', 'sku', 'id'],
                    ['itemname', 'productname', 'name'],
                    ['itemcategory', 'productcategory', 'category'],
                    ['itembrand', 'productbrand', 'brand'],
                    ['itemvariant', 'productvariant', 'variant'],
                    ['price', 'unitprice', 'itemprice', 'productprice'],
                    ['quantity', 'qty']
                ], list_transform(placeholder_ids::text[], lambda id: lower(trim(id))))
            ),
            lambda members: coalesce(members[1].text, members[2].text) is not null
        ),
        lambda members: {
            'members': members,
            'numbers': list_transform(members[6:7], lambda sent: parse_item_number(sent, separator, is_refund))
        }
    ),
    lambda item: {
        'item_id': whole_number(item.members[1].text),
        'item_name': item.members[2].text,
        'item_category': item.members[3].text,
        'item_brand': item.members[4].text,
        'item_variant': item.members[5].text,
        'price': case when item.numbers[1] >= 0 and item.numbers[1]::double * coalesce(item.numbers[2], 1) < 1e12 - 1
            then format_item_number(item.numbers[1])
        end,
        'quantity': format_item_number(greatest(coalesce(item.numbers[2], 1), 0)::decimal(18, 6))
    }
))::varchar, '[]'),
-- For a batch with no source of items, which saves the time to bind the above.
(items boolean, separator, is_refund, placeholder_ids) as null::varchar;
