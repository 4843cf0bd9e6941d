select event_date from changes.intermediate.flagged_records where item_action is not null
