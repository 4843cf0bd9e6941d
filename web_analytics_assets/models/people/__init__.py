"""One row for each person."""
