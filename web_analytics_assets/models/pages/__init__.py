"""Page views, entries and exits."""
