/*
description: Each file's rows are kept, duplicate, rejected, waiting or removed, and nothing else.
*/
select file, rows_read, rows_kept, rows_duplicate, rows_rejected, rows_waiting, rows_removed
from silver.load_audit
where rows_read is distinct from
    rows_kept + rows_duplicate + rows_rejected + rows_waiting + rows_removed
