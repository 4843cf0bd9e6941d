"""Receives events over HTTP, and appends them to the spool. It imports no Dagster or DuckDB."""
