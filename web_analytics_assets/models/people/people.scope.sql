select _person_key from changes.intermediate.session_identities
union all
select _person_key from changes.intermediate.preexisting_people
union all
select _person_key from changes.gold.orders where _person_key is not null
union all
select _person_key from intermediate.session_identities
where _session_key in (
    select _session_key from changes.gold.sessions
    union all
    select _session_key from changes.intermediate.session_traits
    union all
    select _session_key from changes.intermediate.account_events
)
