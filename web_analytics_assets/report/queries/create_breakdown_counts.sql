-- Filled by insert_dimension_counts.sql and insert_page_counts.sql, and ranked by top_values.sql.
create temp table breakdown_counts (
    period int,
    dimension text,
    kind text,  -- value, unknown or unassigned.
    value text,
    size bigint, previous_size bigint,  -- Sessions, or a page's views.
    sessions bigint, previous_sessions bigint,
    bounces bigint, previous_bounces bigint,
    conversions bigint, previous_conversions bigint,
    revenue decimal(38, 6), previous_revenue decimal(38, 6)
)
