"""Explains how each identity method resolves an id, and how two ids are linked."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

import duckdb

from web_analytics_assets.common.ids import normalize_id
from web_analytics_assets.errors import UserError


@dataclass
class Explainer:
    connection: duckdb.DuckDBPyConnection

    def resolve_identity(self, id: str) -> str:
        """Return `id` with its prefix. An unprefixed id is a user if one exists, else a device."""
        id = id.strip()
        prefixes, name = (id[0], id[2:]) if id.startswith(("u:", "d:")) else ("ud", id)
        for identity in (f"{prefix}:{normalize_id(name)}" for prefix in prefixes):
            if self.list_devices(identity):
                return identity
        raise UserError(f"No user or device has the id {id}.")

    def get_canonical_identity(self, identity: str) -> str:
        """Return the user that aliases merge `identity` into, or else `identity`."""
        group = self._get_alias_group(identity)
        return f"u:{group[0][1]}" if group and group[0][1] else identity

    def list_devices(self, identity: str) -> list[str]:
        """Return the devices of `identity`, including those of user ids merged by aliases."""
        ids = [
            identity[2:],
            *(user for user, canonical_id in self._get_alias_group(identity) if canonical_id),
        ]
        query = (
            "select device_id from silver.sessions where device_id = $1[1] limit 1"
            if identity.startswith("d:")
            else "select device_id from silver.device_user_edges where user_id in $1"
            " union select device_id from bronze.identity_overrides where user_id in $1 order by 1"
        )
        return [device for (device,) in self._fetch_rows(query, ids)]

    def describe_aliases(self, identity: str) -> str:
        """Describe the user ids that alias calls link to `identity`, if there are any."""
        if not (group := self._get_alias_group(identity)):
            return ""
        names = ", ".join(f"u:{user}" for user, _ in group[:20])
        if canonical_id := group[0][1]:
            return f"Aliases make one person of {names}, whose resolved_id is u:{canonical_id}."
        return f"Aliases join {len(group):,} users, which is too many to merge: {names}."

    def list_sign_ins(self, device: str) -> list[tuple[Any, ...]]:
        return self._fetch_rows(
            "select user_id, event_count, first_seen::text, last_seen::text"
            " from silver.device_user_edges where device_id = $1 order by 2 desc, 3, 1",
            device,
        )

    def explain_devices(self, devices: list[str]) -> dict[str, list[tuple[str, str, str]]]:
        """Return (method, event counts by identity, reason) rows for each of `devices`."""
        identity_counts: dict[tuple[str, str], list[str]] = defaultdict(list)
        for device, method, identity, events in self._fetch_rows(
            """
            select device_id, method, identity, count(*) as events from (
                unpivot (
                    from gold.eventstream_with_identity where device_id in (select unnest($1))
                ) on columns('amplitude_id|resolved_id') into name method value identity
            )
            group by all order by events desc, identity
            """,
            devices,
        ):
            identity_counts[device, method].append(f"{identity} ({events:,})")
        return {
            device: [
                (label, ", ".join(identity_counts[device, column][:5]), reason)
                for label, column, reason in self._get_method_reasons(device)
            ]
            for device in devices
        }

    def find_shortest_path(self, start: str, end: str) -> list[str]:
        """Return the shortest path of sign-ins from `start` to `end`, or an empty list."""
        neighbours = defaultdict(list)
        for device, user in self._fetch_rows(
            """
            select 'd:' || device_id, 'u:' || user_id
            from silver.device_user_edges join gold.identity_connected_components using (device_id)
            where connected_components_amplitude_id in (
                select connected_components_amplitude_id from gold.identity_connected_components
                where device_id in (select unnest($1))
            )
            order by all
            """,
            self.list_devices(start),
        ):
            neighbours[device].append(user)
            neighbours[user].append(device)
        next_hops, queue = {end: end}, deque([end])
        while queue and start not in next_hops:
            node = queue.popleft()
            unvisited = [neighbour for neighbour in neighbours[node] if neighbour not in next_hops]
            next_hops |= dict.fromkeys(unvisited, node)
            queue.extend(unvisited)
        path = [start] if start in next_hops else []
        while path and path[-1] != end:
            path.append(next_hops[path[-1]])
        return path

    def _get_alias_group(self, identity: str) -> list[tuple[Any, ...]]:
        """Return each user aliased to `identity`, with the canonical id if they are merged."""
        if not self._fetch_rows("from duckdb_views() where view_name = $1", "identity_aliases"):
            return []
        return self._fetch_rows(
            "select user_id, remaining_user_id from gold.identity_aliases where smallest_user_id in"
            " (select smallest_user_id from gold.identity_aliases where 'u:' || user_id = $1)"
            " order by 1",
            identity,
        )

    def _get_method_reasons(self, device: str) -> list[tuple[str, str, str]]:
        users = self.list_sign_ins(device)
        if not users:
            backward_fill_reason = component_reason = "nobody signed in on it"
        else:
            is_tied = sum(user[1] == users[0][1] for user in users) > 1
            backward_fill_reason = f"most signed-in events on it ({users[0][1]:,})"
            backward_fill_reason += (
                "; the tie goes to the first seen, then the smallest" if is_tied else ""
            )
            ((linked_user_count,),) = self._fetch_rows(
                """
                select count(distinct user_id)
                from silver.device_user_edges
                join gold.identity_connected_components using (device_id)
                where connected_components_amplitude_id = (
                    select connected_components_amplitude_id
                    from gold.identity_connected_components where device_id = $1
                )
                """,
                device,
            )
            component_reason = (
                f"the smallest of {linked_user_count:,} linked users"
                if linked_user_count > 1
                else "its only linked user"
            )
        overrides = self._fetch_rows("from bronze.identity_overrides where device_id = $1", device)
        return [
            ("raw", "amplitude_id", "each event's own user, else the device"),
            ("forward-only", "forward_only_amplitude_id", "each session's last signed-in user"),
            ("backward-fill", "backward_fill_amplitude_id", backward_fill_reason),
            ("components", "connected_components_amplitude_id", component_reason),
            (
                "resolved_id",
                "resolved_id",
                "identity_overrides.csv says so"
                if overrides
                else "the event's own user, else forward-only, else backward-fill; then any alias",
            ),
        ]

    def _fetch_rows(self, query: str, parameter: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, [parameter]).fetchall()
