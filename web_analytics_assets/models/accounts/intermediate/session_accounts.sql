/*
description: >
  The account of each session that has one: the first that its events name, else the latest that its
  person named before it, else their first. Simultaneous events are ordered by account id. A
  session's person is that of its last active event, else of its last event.
grain: [_session_key]
scope: [_person_key]
mixes_keys: true
empty_without: intermediate.account_events
unfiltered_inputs: [intermediate.session_identities]
implied_by:
  intermediate.session_people: intermediate.session_identities
*/
with namings as materialized (
    select _person_key, people._session_key, event_ts, account_id
    from intermediate.session_people as people
    inner join intermediate.account_events as events
        on
            people._session_key = events._session_key
            and people.event_date = events.event_date
            and people.user_id is not distinct from events.user_id
),

candidates as materialized (
    select _person_key, _session_key from intermediate.session_people semi join namings using (_person_key)
    union
    select _person_key, _session_key from intermediate.session_people semi join intermediate.account_events using (_session_key)
),

sessions as materialized (
    select *
    from (
        select
            _session_key,
            coalesce(arg_max(_person_key, last_active_position), arg_max(_person_key, last_position)) as _person_key,
            coalesce(min(first_active), min(first_seen)) as session_start
        from intermediate.session_identities
        semi join candidates using (_session_key)
        group by _session_key
    ) as all_sessions
    semi join candidates using (_person_key, _session_key)
),

own_accounts as materialized (
    select _session_key, (min({'time': event_ts, 'value': account_id})).value as account_id
    from intermediate.account_events
    semi join sessions using (_session_key)
    group by _session_key
),

other_sessions as materialized (
    select * from sessions anti join own_accounts using (_session_key)
),

timeline as (
    select *, row_number() over (partition by _person_key order by time, account_id nulls last, _session_key) as sequence_number
    from (
        select _person_key, session_start as time, _session_key, cast(null as text) as account_id from other_sessions
        union all
        select _person_key, event_ts, null, account_id from namings semi join other_sessions using (_person_key)
    ) as sessions_and_namings
),

inherited_accounts as (
    select
        _person_key,
        _session_key,
        coalesce(
            arg_max(account_id, case when account_id is not null then sequence_number end) over (
                partition by _person_key order by sequence_number rows unbounded preceding
            ),
            arg_min(account_id, case when account_id is not null then sequence_number end) over (partition by _person_key)
        ) as account_id
    from timeline
)

select _person_key, _session_key, account_id from sessions inner join own_accounts using (_session_key)
union all
select _person_key, _session_key, account_id from inherited_accounts
where _session_key is not null and account_id is not null
