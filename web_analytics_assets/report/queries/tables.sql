-- The published tables.
select table_schema || '.' || table_name as name
from information_schema.tables
where table_catalog = current_database()
