/*
layer: marts
kind: source
description: >
  A log with a row for each figure that a publishing changed on a day before the previous horizon.
  Rows published before yesterday are merged to one for each UTC day of publishing.
columns:
  published_at: When the run that published the change recorded it, in UTC.
  event_date: The day that changed, in the reporting zone.
  metric: dau, as in active_users, or sessions, conversions or revenue, as in channels.
  old_value: The figure as published before. 0 if the day had no row.
  new_value: The figure as published since.
  causes: >-
    What touched the day, comma-separated: deletion, exchange_rate, identity, late_events, refund,
    settings or upgrade.
*/
