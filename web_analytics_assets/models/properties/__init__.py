"""Events with their own properties, read from bronze."""
