"""Map, reduce, scan, sort, select and histogram.

Buffers and tensors on a device give buffers, and host data gives NumPy arrays. An expression is CUDA C++, and
`constants` name numbers in it that may change without compiling again.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _core
from lanewise._buffer import Buffer, empty
from lanewise._call import Call, Counted, View, Where, room_for, short_cut
from lanewise._devices import resolve
from lanewise._dtypes import DType, total_type
from lanewise._errors import ArgumentError, ArgumentTypeError
from lanewise._interchange import Data, is_ready

Constants = Mapping[str, float] | None
Bits = tuple[int, int] | None
_INDEX = np.dtype(np.int64)
_BUILT_IN = {name: _core.Operator(kind) for name, kind in _core.Operator.Kind.__members__.items()}
_NO_EXPRESSION = _core.Expression("", {})


def _expression(text: str, constants: Constants) -> _core.Expression:
    return _core.Expression(text, dict(constants or {})) if text else _NO_EXPRESSION


def _operator(op: str, identity: float | None, constants: Constants) -> _core.Operator:
    return _BUILT_IN.get(op) or _core.Operator(_expression(op, constants), identity)


def _or(dtype: DTypeLike | None, view: View) -> DType:
    return view.dtype if dtype is None else np.dtype(dtype)


def _require_flat(name: str, view: View) -> None:
    if view.ndim != 1:
        raise ArgumentError(f"{name} takes one dimension, not the shape {view.shape}; reshape it first")


def map(
    x: Data,
    expression: str,
    *,
    constants: Constants = None,
    dtype: DTypeLike | None = None,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """The expression sees the item `a` and its index `i`."""
    call = Call(where, x)
    (a,) = call.inputs
    result = call.output(out, a.shape, _or(dtype, a))
    _core.map(call.place, a, result, _expression(expression, constants))
    return call.finish(result, out)


def zip(
    x: Data,
    y: Data,
    expression: str,
    *,
    constants: Constants = None,
    dtype: DTypeLike | None = None,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """The expression sees the items `a` and `b`, and their index `i`."""
    call = Call(where, x, y)
    a, b = call.inputs
    result = call.output(out, a.shape, _or(dtype, a))
    _core.zip(call.place, a, b, result, _expression(expression, constants))
    return call.finish(result, out)


def iota(
    size: int, dtype: DTypeLike = np.int32, *, first: float = 0, step: float = 1, **where: Unpack[Where]
) -> Buffer:
    """A buffer of `first + i * step`."""
    batch = where.get("batch")
    result = empty(size, dtype, resolve(where.get("device")) if batch is None else batch.device)
    _core.iota(Call(where, result).place, result, first, step)
    return result


def gather(values: Data, indices: Data, *, out: Data = None, **where: Unpack[Counted]) -> Any:
    """`out[i] = values[indices[i]]`."""
    call = Call(where, values, indices)
    source, places = call.inputs
    _require_flat("gather", source)
    result = call.output(out, places.shape, source.dtype)
    _core.gather(call.place, source, places, result)
    return call.finish(result, out)


def scatter(values: Data, indices: Data, out: Data, **where: Unpack[Counted]) -> Any:
    """`out[indices[i]] = values[i]`."""
    call = Call(where, values, indices, out)
    source, places, _ = call.inputs
    result = call.output(out, (), source.dtype)
    _require_flat("scatter", result)
    _core.scatter(call.place, source, places, result)
    return call.finish(result, out)


@short_cut(_core.plain_sum)
def reduce(
    x: Data,
    op: str = "sum",
    *,
    identity: float | None = None,
    transform: str = "",
    constants: Constants = None,
    dtype: DTypeLike | None = None,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """`op` is `sum`, `min`, `max`, or an expression in `a` and `b`. Items are combined as `dtype`; integers wrap."""
    if (
        op == "sum"
        and dtype is None
        and out is None
        and not (transform or where)
        and is_ready(x)
        and x.dtype.itemsize >= 4
    ):
        return _core.plain_sum(x)
    call = Call(where, x)
    (a,) = call.inputs
    result = call.number(total_type(dtype, a.dtype), out)
    _core.reduce(call.place, a, result, _operator(op, identity, constants), _expression(transform, constants))
    return call.finish_number(result, out)


def _find_extreme(x: Data, greatest: bool, transform: _core.Expression, where: Counted) -> Any:
    call = Call(where, x)
    result = call.number(_INDEX)
    _core.find_extreme(call.place, call.inputs[0], result, greatest, transform)
    return call.finish_number(result)


def argmin(x: Data, *, transform: str = "", constants: Constants = None, **where: Unpack[Counted]) -> Any:
    """The flat index of the first least item. NaN is skipped."""
    return _find_extreme(x, False, _expression(transform, constants), where)


def argmax(x: Data, *, transform: str = "", constants: Constants = None, **where: Unpack[Counted]) -> Any:
    return _find_extreme(x, True, _expression(transform, constants), where)


class ScanOptions(Counted, total=False):
    initial: float | None
    """Comes before the first item of each segment."""
    heads: Data
    """A new segment starts where this is not 0."""
    identity: float | None
    constants: Constants
    dtype: DTypeLike | None
    out: Data


def _scan(x: Data, op: str, exclusive: bool, options: ScanOptions) -> Any:
    if op == "sum" and len(options) == ("out" in options) and is_ready(x) and x.dtype.itemsize >= 4:
        target = options["out"] if options else room_for(x)
        if type(target) is type(x) and is_ready(target):
            return (_core.plain_exclusive_scan if exclusive else _core.plain_inclusive_scan)(x, target)
    initial, heads = options.pop("initial", None), options.pop("heads", None)
    dtype, out = options.pop("dtype", None), options.pop("out", None)
    operator = _operator(op, options.pop("identity", None), options.pop("constants", None))
    call = Call(options, x, heads)
    a, starts = call.inputs
    result = call.output(out, (a.size,), total_type(dtype, a.dtype))
    _core.scan(call.place, a, result, exclusive, operator, initial, starts)
    return call.finish(result, out)


@short_cut(_core.plain_inclusive_scan, "out")
def inclusive_scan(x: Data, op: str = "sum", **options: Unpack[ScanOptions]) -> Any:
    """Running totals of the flattened items, in `dtype`, or their own if that has 32 bits or more."""
    return _scan(x, op, False, options)


@short_cut(_core.plain_exclusive_scan, "out")
def exclusive_scan(x: Data, op: str = "sum", **options: Unpack[ScanOptions]) -> Any:
    return _scan(x, op, True, options)


def _sort(columns: tuple[Data, ...], descending: bool, bits: Bits, in_place: bool, where: Counted) -> list[Any]:
    call = Call(where, *columns)
    views = []
    for index, view in enumerate(call.inputs):
        _require_flat("sort", view)
        views.append(call.output(columns[index], (), view.dtype) if in_place else call.copy_of(view))
    _core.sort(call.place, views[0], views[1] if views[1:] else None, descending, bits or (0, None))
    return [call.finish(view, columns[index] if in_place else None) for index, view in enumerate(views)]


def sort(
    keys: Data, *, descending: bool = False, bits: Bits = None, in_place: bool = False, **where: Unpack[Counted]
) -> Any:
    """Stable, with NaN last. Only `bits = (begin, end)` of integer keys decide the order, if it is given."""
    if not (descending or bits or where) and is_ready(keys) and len(keys.shape) == 1:
        result = keys if in_place else keys.copy()
        _core.plain_sort(result)
        return result
    return _sort((keys,), descending, bits, in_place, where)[0]


def sort_pairs(
    keys: Data,
    values: Data,
    *,
    descending: bool = False,
    bits: Bits = None,
    in_place: bool = False,
    **where: Unpack[Counted],
) -> tuple[Any, Any]:
    sorted_keys, sorted_values = _sort((keys, values), descending, bits, in_place, where)
    return sorted_keys, sorted_values


def argsort(
    keys: Data,
    *,
    descending: bool = False,
    bits: Bits = None,
    dtype: DTypeLike = _INDEX,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    call = Call(where, keys)
    (a,) = call.inputs
    _require_flat("argsort", a)
    result = call.output(out, a.shape, np.dtype(dtype))
    _core.argsort(call.place, a, result, descending, bits or (0, None))
    return call.finish(result, out)


def _count_for(call: Call, kept: Data) -> View:
    if kept is None and call.is_recorded:
        raise ArgumentTypeError("in a batch the count stays on the device; pass a buffer of one integer as kept=")
    return call.number(_INDEX, kept)


def _cut(call: Call, result: View, count: View, kept: Data) -> Any:
    return call.finish(result[: count.item()] if kept is None else result)


def select(x: Data, by: Data | str, *, constants: Constants = None, kept: Data = None, **where: Unpack[Counted]) -> Any:
    """Keeps the items where a mask is not 0, or an expression in `a` and `i` is true.

    With `kept`, a buffer of one integer, the count goes there, nothing waits, and the result is not cut to it.
    """
    call = Call(where, x, None if isinstance(by, str) else by)
    a, mask = call.inputs
    result, count = call.new((a.size,), a.dtype), _count_for(call, kept)
    if isinstance(by, str):
        _core.select_if(call.place, a, _expression(by, constants), result, count)
    else:
        _core.select(call.place, a, mask, result, count)
    return _cut(call, result, count, kept)


def run_length_encode(x: Data, *, kept: Data = None, **where: Unpack[Counted]) -> Any:
    """The first item and the length of each run of equal items. `kept` is as for `select`."""
    call = Call(where, x)
    (a,) = call.inputs
    count = _count_for(call, kept)
    values, lengths = call.new((a.size,), a.dtype), call.new((a.size,), _INDEX)
    _core.run_length_encode(call.place, a, values, lengths, count)
    return _cut(call, values, count, kept), _cut(call, lengths, count, kept)


def histogram(
    x: Data,
    bins: int,
    range: tuple[float, float] | None = None,
    *,
    dtype: DTypeLike = _INDEX,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """Counts in equal bins over `range`. Without one, an integer is its own bin's index."""
    call = Call(where, x)
    result = call.output(out, (bins,), np.dtype(dtype))
    _core.histogram(call.place, call.inputs[0], result, range)
    return call.finish(result, out)
