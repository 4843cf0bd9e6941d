-- The account among an event's groups, which are an object from group types to ids.
-- Arguments pass through a lambda, because a macro binds and evaluates one at every use.

-- A user can be in several groups of one type. The first is used.
create or replace macro get_first_id(ids) as case when ids is not null then list_transform(
    [ids], lambda text: if(starts_with(text, '[') and json_valid(text), json_extract_string(text, '$[0]'), text)
)[1] end;

-- The lowest rank is the account's type. With `account_type`, any other type has none.
create or replace macro rank_group_type(type, account_type) as case
    when account_type is not null then case when lower(type) = lower(account_type) then 0 end
    else coalesce(list_position(
        ['account', 'company', 'organization', 'organisation', 'org', 'customer', 'tenant', 'workspace', 'team'],
        regexp_extract(lower(type), '^(.*?)(?:[ _-]?(?:id|name))?$', 1)
    ), 99)
end;

-- Returns {rank, type, id}. Types of equal rank are in alphabetical order.
create or replace macro choose_group(groups, account_type) as case when strlen(groups) > 2 then list_sort(list_filter(
    list_transform(
        map_entries(try_cast(try_cast(groups as json) as map(varchar, varchar))),
        lambda entry: {'rank': rank_group_type(entry.key, account_type), 'type': entry.key, 'id': get_first_id(entry.value)}
    ),
    lambda candidate: candidate.rank is not null and candidate.id <> ''
))[1] end;

-- PostHog numbers a project's group types in the order of their first use, and copies each id to
-- `$group_N`. So `first_id`, from `$group_0`, has the same type in every event.
-- A group call from a server has no `$groups`, so only `account_type` can exclude its type.
create or replace macro get_posthog_account_id(
    event, call_type, call_id, groups, first_id, later_id, account_type
) as list_transform(
    list_transform(
        [{'groups': groups, 'first_id': first_id, 'later_id': later_id}],
        lambda sent: {
            'types': try(json_keys(sent.groups)),
            'account_id': if(
                account_type is null and coalesce(sent.first_id, sent.later_id) is not null,
                sent.first_id,
                choose_group(sent.groups, account_type).id
            ),
            'type': call_type,
            'id': call_id
        }
    ),
    lambda known: case
        when event is distinct from '$groupidentify' then known.account_id
        when account_type is not null then case when lower(known.type) = lower(account_type) then known.id end
        when known.id = known.account_id or not coalesce(list_contains(known.types, known.type), false) then known.id
    end
)[1];

-- Amplitude's export nests a group's properties under its type and its id.
create or replace macro get_amplitude_group_traits(group_properties, groups, account_type) as list_transform(
    [choose_group(groups, account_type)],
    lambda account: try_cast(try_cast(group_properties as json) as map(varchar, map(varchar, json)))[account.type][account.id]
)[1]::varchar;
