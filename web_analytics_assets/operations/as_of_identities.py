"""Finds the events that can belong to given people at a cutoff, and resolves their identities.

Only the candidates are chosen here, from the published sign-ins, aliases and overrides. Whose each
event is, the identity models decide.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from web_analytics_assets.operations.identity_query import IdentityQuery
from web_analytics_assets.storage.table_store import TableStore
from web_analytics_assets.user_events.person_lookup import (
    LakeSnapshot,
    PersonRequest,
    filter_by_values,
    get_devices,
    is_in_values,
)


class AsOfIdentities:
    """Holds the small tables of one snapshot in memory."""

    def __init__(self, store: TableStore, lake: LakeSnapshot) -> None:
        self._lake = lake
        self._query = IdentityQuery(store.manifest.settings["session_timeout_seconds"])
        edges, calls, sessions = map(
            store.select_rows, ("silver.device_user_edges", "alias_calls", "silver.sessions")
        )
        fetch_arrow = store.engine.fetch_arrow
        self._edges = fetch_arrow(f"select device_id, user_id, first_seen from ({edges})")
        self._overrides = fetch_arrow(store.select_rows("bronze.identity_overrides"))
        # Most calls link a device to a user. They matter only beside a call between two users.
        self._alias_calls = fetch_arrow(f"""
            from ({calls}) where user_id in (
                select unnest([user_id, other_id]) from ({calls})
                where other_id in (select user_id from ({edges}))
            )
        """)
        # The lake has no platform, which splits sessions only on a device that has several.
        self._multi_platform_sessions = fetch_arrow(f"""
            select device_id, session_start, first_event_id, platform from ({sessions})
            where _device_key in (
                select _device_key from ({sessions})
                group by 1 having min(platform) <> max(platform)
            )
            order by session_start, first_event_id
        """)

    def read_rows(self, request: PersonRequest, cutoff: datetime) -> Any:
        """Return the lake rows up to `cutoff` that may match `request`, with `resolved_id`."""
        naive_cutoff = pa.scalar(cutoff.replace(tzinfo=None), pa.timestamp("us"))
        users, alias_calls = self._follow_aliases(request.possible_users, naive_cutoff)

        def find_linked_ids(column: str, ids: Collection[str], linked_column: str) -> set[str]:
            edges = filter_by_values(self._edges, column, ids)
            is_known = pc.less_equal(edges["first_seen"], naive_cutoff)
            return set(edges[linked_column].filter(is_known).to_pylist())

        devices = {
            *request.possible_devices,
            *find_linked_ids("user_id", users, "device_id"),
            *filter_by_values(self._overrides, "user_id", users)["device_id"].to_pylist(),
        }
        rows = self._lake.read_rows(devices | find_linked_ids("device_id", devices, "user_id"))
        is_candidate = is_in_values(get_devices(rows), devices)
        rows = rows.filter(pc.and_(is_candidate, pc.less_equal(rows["event_time"], cutoff)))
        identities = pa.array([], pa.string())
        if len(rows):
            overrides = filter_by_values(self._overrides, "device_id", devices)
            identities = self._query.resolve_people(
                self._create_events(rows, devices), alias_calls, overrides
            )
        return rows.append_column("resolved_id", identities)

    def _follow_aliases(self, users: set[str], cutoff: Any) -> tuple[set[str], Any]:
        """Return the ids that any chain of calls up to `cutoff` links to `users`, and the calls."""
        calls = self._alias_calls
        while len(self._alias_calls):
            is_linked = pc.or_(
                *(is_in_values(self._alias_calls[name], users) for name in ("user_id", "other_id"))
            )
            calls = self._alias_calls.filter(is_linked)
            calls = calls.filter(pc.less_equal(calls["event_ts"], cutoff))
            linked_ids = {*calls["user_id"].to_pylist(), *calls["other_id"].to_pylist()}
            if linked_ids <= users:
                break
            users = users | linked_ids
        return users, calls

    def _create_events(self, rows: Any, devices: set[str]) -> Any:
        """Return the lake's `rows`, which are on `devices`, as the input of `IdentityQuery`."""
        device_ids = get_devices(rows).combine_chunks()
        events = pa.table(
            {
                "_record_id": np.arange(len(rows)),
                "_device_key": device_ids.dictionary_encode().indices.cast(pa.int64()),
                "event_ts": rows["event_time"].cast(pa.timestamp("us")),
                "event_id": rows["event_id"],
                "device_id": device_ids,
                "user_id": rows["user_id"],
            }
        )
        return events.append_column("platform", self._find_platforms(events, devices))

    def _find_platforms(self, events: Any, devices: set[str]) -> Any:
        """Return each event's session's platform, or null if its device has only one platform."""
        sessions = filter_by_values(self._multi_platform_sessions, "device_id", devices)
        if not len(sessions):
            return pa.nulls(len(events), pa.string())
        starts, session_platforms = defaultdict(list), defaultdict(list)
        for session in sessions.to_pylist():
            starts[session["device_id"]].append(
                (session["session_start"], session["first_event_id"])
            )
            session_platforms[session["device_id"]].append(session["platform"])
        platforms = [None] * len(events)
        for event in filter_by_values(events, "device_id", starts).to_pylist():
            device = event["device_id"]
            index = bisect_right(starts[device], (event["event_ts"], event["event_id"])) - 1
            platforms[event["_record_id"]] = session_platforms[device][index]
        return pa.array(platforms, pa.string())
