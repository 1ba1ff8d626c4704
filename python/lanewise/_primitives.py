"""Map, reduce, scan, sort, select and histogram.

Buffers and tensors on a device give buffers, and host data gives NumPy arrays. An expression is CUDA C++, and
`constants` name numbers in it that may change without compiling again.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from lanewise._buffer import Buffer, Data
from lanewise._dtypes import DType
from lanewise._native import native
from lanewise._where import Counted, Where

Constants = Mapping[str, float] | None
Bits = tuple[int, int] | None
_INDEX = np.dtype(np.int64)


@native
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


@native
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


@native
def iota(
    size: int, dtype: DTypeLike = np.int32, *, first: float = 0, step: float = 1, **where: Unpack[Where]
) -> Buffer:
    """A buffer of `first + i * step`."""


@native
def gather(values: Data, indices: Data, *, out: Data = None, **where: Unpack[Counted]) -> Any:
    """`out[i] = values[indices[i]]`."""


@native
def scatter(values: Data, indices: Data, out: Data, **where: Unpack[Counted]) -> Any:
    """`out[indices[i]] = values[i]`."""


@native
def total_type(asked: DTypeLike | None, items: DType) -> DType:
    """The type in which `reduce` and the scans combine such items."""


@native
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


@native
def argmin(x: Data, *, transform: str = "", constants: Constants = None, **where: Unpack[Counted]) -> Any:
    """The flat index of the first least item. NaN is skipped."""


@native
def argmax(x: Data, *, transform: str = "", constants: Constants = None, **where: Unpack[Counted]) -> Any:
    """The flat index of the first greatest item. NaN is skipped."""


@native
def inclusive_scan(
    x: Data,
    op: str = "sum",
    *,
    initial: float | None = None,
    heads: Data = None,
    identity: float | None = None,
    constants: Constants = None,
    dtype: DTypeLike | None = None,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """Running totals of the flattened items, in `dtype`, or their own if that has 32 bits or more.

    A new segment starts where `heads` is not 0, and `initial` comes before the first item of each.
    """


@native
def exclusive_scan(
    x: Data,
    op: str = "sum",
    *,
    initial: float | None = None,
    heads: Data = None,
    identity: float | None = None,
    constants: Constants = None,
    dtype: DTypeLike | None = None,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """As `inclusive_scan`, but each total leaves its own item out."""


@native
def sort(
    keys: Data, *, descending: bool = False, bits: Bits = None, in_place: bool = False, **where: Unpack[Counted]
) -> Any:
    """Stable, with NaN last. Only `bits = (begin, end)` of integer keys decide the order, if it is given."""


@native
def sort_pairs(
    keys: Data,
    values: Data,
    *,
    descending: bool = False,
    bits: Bits = None,
    in_place: bool = False,
    **where: Unpack[Counted],
) -> tuple[Any, Any]:
    """As `sort`, and each value moves with its key."""


@native
def argsort(
    keys: Data,
    *,
    descending: bool = False,
    bits: Bits = None,
    dtype: DTypeLike = _INDEX,
    out: Data = None,
    **where: Unpack[Counted],
) -> Any:
    """The indices that would sort the keys."""


@native
def select(x: Data, by: Data | str, *, constants: Constants = None, kept: Data = None, **where: Unpack[Counted]) -> Any:
    """Keeps the items where a mask is not 0, or an expression in `a` and `i` is true.

    With `kept`, a buffer of one integer, the count goes there, nothing waits, and the result is not cut to it.
    """


@native
def run_length_encode(x: Data, *, kept: Data = None, **where: Unpack[Counted]) -> Any:
    """The first item and the length of each run of equal items. `kept` is as for `select`."""


@native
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
