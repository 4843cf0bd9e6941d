"""The dashboard: the report's sections for any period and filters, as server-rendered pages."""
