/*
kind: source
description: The properties of each parsed record, computed from bronze when they are read.
needs_duckdb: true
grain: [_record_id]
columns:
  _record_id: Where the record is stored.
  event_date: The day in the reporting zone.
  properties: A JSON object.
*/
