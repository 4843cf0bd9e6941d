"""The log of changes that each publishing made to past days."""
