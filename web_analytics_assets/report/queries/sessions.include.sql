-- The sessions of both periods that match the filters.
from {{ stored("gold.sessions") }}
where session_start_date between $previous_first and $last and {{ condition }}
