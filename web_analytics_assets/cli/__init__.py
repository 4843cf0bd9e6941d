"""The `web-analytics` command: arguments, messages and exit codes.

Commands import what they need when they run. Dagster alone takes two seconds to import.
"""
