/*
kind: source
description: One row per loaded file, and per part appended to it later.
grain: [load_id]
columns:
  load_id: Increases by run, then by path.
  file: The path, relative to the data directory where it lies inside.
  digest: SHA-256 of the content, which identifies the file. Empty for collected events.
  format: The format that it was read as.
  loaded_at: When it was loaded, in UTC.
  horizon_found: The horizon before the run that loaded it.
  rows_read: Records in the file.
  rows_removed: Records since erased or expired.
  folders: The `key=value` partition directories in its path, as JSON.
  date_order: dmy or mdy, if the file's dates determine it.
  decimal_separator: The separator that the file's amounts determine, if any.
  first_load_id: The load of the file's first part.
  text_bytes: The size of the file's decoded text, if its type supports appends.
  text_digest: SHA-256 of that text. A longer text that begins with it is the same file.
  first_line_digest: SHA-256 of its first record's line, which identifies a renamed file.
  resume_at: The offset at which reading resumes after an append.
  unfinished_records: The records of a last line that had no line ending.
*/
