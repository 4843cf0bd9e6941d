"""The rules in plain Python, sharing nothing with the SQL, for tests to compare against."""
