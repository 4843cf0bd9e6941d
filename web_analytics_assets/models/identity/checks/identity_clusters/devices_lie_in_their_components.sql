/*
description: No device bridges more users than its component has.
*/
select bridges.device_id, bridges.users, components.users as component_users
from marts.identity_clusters as bridges
inner join marts.identity_clusters as components using (component)
where bridges.kind = 'device' and components.kind = 'component' and bridges.users > components.users
