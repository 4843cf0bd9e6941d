"""A synthetic shop whose true visitors, sessions and orders are known."""
