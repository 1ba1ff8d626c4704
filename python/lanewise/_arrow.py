"""Arrow's capsule protocol."""

from typing import Any

import numpy as np

from lanewise import _core, _dlpack
from lanewise._devices import resolve
from lanewise._dtypes import Array, dtype_of_scalar
from lanewise._errors import ArgumentError


def is_arrow(data: object) -> bool:
    has_protocol = hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")
    return has_protocol and not isinstance(data, _core.Memory)


def capsules_of(data: Any) -> tuple[object, ...]:
    return tuple(data.__arrow_c_array__()) if hasattr(data, "__arrow_c_array__") else (data.__arrow_c_stream__(),)


def to_array(data: object) -> Array:
    """One array is not copied. Chunks are joined, and the columns of a table become those of a matrix."""
    capsules = capsules_of(data)
    fields = _core.arrow_fields(capsules)
    first = _values(_core.Column(capsules, fields[0] if fields else ""))
    if len(fields) < 2:
        return first
    others = [_values(_core.Column(capsules_of(data), field)) for field in fields[1:]]
    if any(other.dtype != first.dtype or other.size != first.size for other in others):
        raise ArgumentError("the columns of a table must have one type, and be readable more than once, to be a matrix")
    return np.stack([first, *others], axis=1)


def _values(column: _core.Column) -> Array:
    nulls = column.size - _core.aggregate_column(resolve("cpu"), column, _core.AggregateOptions(0, "", None, None))[0]
    if nulls:
        raise ArgumentError(f"the Arrow data has {nulls} nulls, which only aggregates take; fill or drop them")
    dtype = dtype_of_scalar(column.type)
    parts = [
        _dlpack.array_at(address, dtype, [size], column, strides=[], read_only=True)
        for address, size in column.host_parts()
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
