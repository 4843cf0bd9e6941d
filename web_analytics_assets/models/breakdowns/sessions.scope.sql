select _session_key from changes.intermediate.session_facts
union all
select _session_key from changes.intermediate.session_channels
union all
select _session_key from changes.intermediate.person_sessions
union all
select _session_key from changes.silver.sessions
union all
select _session_key from changes.intermediate.session_accounts
union all
select _session_key from changes.gold.orders where _session_key is not null
