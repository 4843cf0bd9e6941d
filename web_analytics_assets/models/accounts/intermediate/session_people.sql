/*
kind: view
description: The keys of `session_identities`, for a model that also reads that table unfiltered.
grain: [_session_key, event_date, user_id]
*/
select _person_key, _session_key, event_date, user_id from intermediate.session_identities
