select _device_key, min(session_start) - $session_timeout_seconds * interval 1 second as since
from changes.silver.sessions
group by _device_key
