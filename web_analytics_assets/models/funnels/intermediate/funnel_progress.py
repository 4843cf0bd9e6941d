"""Evaluates all funnel attempts in vectorized form, one step at a time.

Matching each step to its earliest event maximizes an attempt's progress. Events with equal
timestamps are taken in the order that maximizes it, and each event matches one step.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa


def transform_rows(_: object, events: Any) -> Any:
    person, funnel, time, step_masks, session, window, day = (
        column.to_numpy() for column in events.columns
    )
    starts_sequence = _mark_changes(person) | _mark_changes(funnel)
    # A group is the events of one person and funnel with the same timestamp.
    group_starts = np.flatnonzero(starts_sequence | _mark_changes(time))
    group_ends = np.append(group_starts[1:], len(time))
    sequence_ids = np.cumsum(starts_sequence)[group_starts]
    group_masks = (
        np.bitwise_or.reduceat(step_masks, group_starts) if len(group_starts) else step_masks
    )

    def advance_attempts(groups: Any, reached: int) -> Any:
        """Return the steps reached after each of `groups`, which all match the next step."""
        result = np.full(len(groups), reached + 1)
        has_more = (group_ends[groups] - group_starts[groups] > 1) & (
            group_masks[groups] >> reached + 1 & 1 > 0
        )
        for index in np.flatnonzero(has_more):
            event_masks = step_masks[group_starts[groups[index]] : group_ends[groups[index]]]
            result[index] = _match_steps(tuple(sorted(event_masks.tolist())), reached)
        return result

    attempts = np.flatnonzero(group_masks & 1)
    last_groups, reached = attempts.copy(), advance_attempts(attempts, 0)
    for step in range(1, int(group_masks.max(initial=0)).bit_length()):
        candidates, pending = (
            np.flatnonzero(group_masks >> step & 1),
            np.flatnonzero(reached == step),
        )
        next_indexes = np.searchsorted(candidates, last_groups[pending], "right")
        pending, next_groups = (
            pending[next_indexes < len(candidates)],
            candidates[next_indexes[next_indexes < len(candidates)]],
        )
        start_indexes = group_starts[attempts[pending]]
        is_in_window = (sequence_ids[next_groups] == sequence_ids[attempts[pending]]) & (
            time[group_starts[next_groups]] - time[start_indexes] <= window[start_indexes]
        )
        last_groups[pending[is_in_window]] = next_groups[is_in_window]
        reached[pending[is_in_window]] = advance_attempts(next_groups[is_in_window], step)

    def find_best_attempts(*keys: Any) -> Any:
        order = np.lexsort((-reached, *keys))  # Stable: the earliest wins a tie.
        return order[np.logical_or.reduce([_mark_changes(key[order]) for key in keys])]

    first_steps = np.flatnonzero(step_masks & 1)
    entries = first_steps[np.searchsorted(first_steps, group_starts[attempts])]
    best = find_best_attempts(session[entries], day[entries], sequence_ids[attempts])
    entry = entries[best]
    return pa.table(
        {
            "_person_key": person[entry],
            "funnel_number": funnel[entry],
            "entry_date": day[entry],
            "is_best": np.isin(best, find_best_attempts(sequence_ids[attempts]), kind="table"),
            "_session_key": session[entry],
            "entered_at": time[entry].astype("datetime64[us]"),
            "steps_reached": reached[best],
            "reached_at": time[group_starts[last_groups[best]]].astype("datetime64[us]"),
        }
    )


def _mark_changes(values: Any) -> Any:
    """Return a mask of the elements of `values` that differ from their predecessor."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


@lru_cache(maxsize=10_000)
def _match_steps(event_masks: tuple[int, ...], reached: int) -> int:
    """Return the steps reached by bipartite matching of the next steps to `event_masks`."""
    step_by_event: dict[int, int] = {}

    def assign_step(step: int, visited: set[int]) -> bool:
        for event, mask in enumerate(event_masks):
            if mask >> step & 1 and event not in visited:
                visited.add(event)
                if event not in step_by_event or assign_step(step_by_event[event], visited):
                    step_by_event[event] = step
                    return True
        return False

    while assign_step(reached, set()):
        reached += 1
    return reached
