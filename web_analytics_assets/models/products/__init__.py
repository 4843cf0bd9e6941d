"""Products: the items of each order, and their views, cart adds and sales by day."""
