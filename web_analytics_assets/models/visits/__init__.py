"""Each person's events in order, and the marts that count people over time."""
