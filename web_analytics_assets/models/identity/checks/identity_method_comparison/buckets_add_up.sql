/*
description: On every row the five buckets add up to `total_events`.
*/
select comparison_name, total_events
from marts.identity_method_comparison
where total_events is distinct from
    agree_user_events + agree_device_events + disagree_events + only_left_user + only_right_user
