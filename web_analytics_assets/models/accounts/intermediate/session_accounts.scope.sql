select _person_key from changes.intermediate.session_identities
union all
select _person_key from intermediate.session_identities
where _session_key in (
    select _session_key from changes.intermediate.session_identities
    union all
    select _session_key from changes.intermediate.account_events
)
