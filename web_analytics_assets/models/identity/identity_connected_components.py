"""Connected components of the device-user graph."""

from typing import Any

import numpy as np
import pyarrow as pa

USER_COLUMNS = ("connected_components_amplitude_id", "_user_key")


def transform_rows(_: object, edges: Any) -> Any:
    """Turn edges, smallest user first, into a row for each device with its representative."""
    # The node id of a user or a device is the index of its first edge.
    users, devices = (
        _find_first_indexes(edges[name].to_numpy()) for name in ("_user_key", "_device_key")
    )
    component = _label_components(users, devices)
    device_indexes = np.unique(devices)
    representative_indexes = _find_first_indexes(component[devices])[device_indexes]
    return pa.table(
        {
            name: edges[name].take(
                representative_indexes if name in USER_COLUMNS else device_indexes
            )
            for name in edges.column_names
        }
    )


def _label_components(left: Any, right: Any) -> Any:
    """Return each node's smallest connected node. Edge `i` joins `left[i]` and `right[i]`.

    The number of trees halves at least every second round. Importing SciPy for its equivalent
    would cost every run 3%.
    """
    labels = np.arange(len(left))
    while (is_split := labels[left] != labels[right]).any():
        left, right = left[is_split], right[is_split]
        roots = labels[left], labels[right]
        np.minimum.at(labels, np.maximum(*roots), np.minimum(*roots))
        while ((parents := labels[labels]) != labels).any():
            labels = parents
    return labels


def _find_first_indexes(values: Any) -> Any:
    """Return, for each element of `values`, the index of its first occurrence."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]
