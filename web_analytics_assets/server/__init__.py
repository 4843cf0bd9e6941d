"""The HTTP server: the dashboard, person reads and the SQL route."""
