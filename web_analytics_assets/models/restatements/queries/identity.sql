-- Days with a published event that now resolves to another person. Rows are matched by time, as a
-- late event can change a session's key, and by ids, as a rebuild reassigns device and user keys.
with old_rows as (
    select devices.device_id, event_date, sessions.user_id, first_seen, users.user_id as person
    from removed.intermediate.session_identities as sessions
    inner join previous.intermediate.device_keys as devices using (_device_key)
    left join previous.intermediate.user_keys as users on _person_key = _user_key
    where event_date in $days
),

new_rows as (
    select devices.device_id, event_date, sessions.user_id, first_seen, last_seen, users.user_id as person
    from added.intermediate.session_identities as sessions
    inner join intermediate.device_keys as devices using (_device_key)
    left join intermediate.user_keys as users on _person_key = _user_key
    where event_date in $days
)

select distinct old_rows.event_date
from old_rows
inner join new_rows
    on
        old_rows.device_id = new_rows.device_id
        and old_rows.event_date = new_rows.event_date
        and old_rows.user_id is not distinct from new_rows.user_id
        and old_rows.first_seen between new_rows.first_seen and new_rows.last_seen
where old_rows.person is distinct from new_rows.person
