"""Raw web events to sessions, people and marts, on Dagster and DuckDB."""
