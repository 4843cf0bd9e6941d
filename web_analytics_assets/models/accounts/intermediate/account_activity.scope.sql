select _session_key from changes.intermediate.session_accounts
union all
select _session_key from changes.intermediate.account_events where _session_key is not null
union all
select _session_key from changes.intermediate.session_events semi join intermediate.session_accounts using (_session_key)
