"""SUM, MIN, MAX, COUNT and MEAN by Arrow's rules: nulls are skipped, sums widen, and no values give `None`."""

import builtins
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack

import numpy as np

from lanewise import _arrow, _core
from lanewise._buffer import Data
from lanewise._devices import DeviceLike, resolve
from lanewise._dtypes import dtype_of_scalar
from lanewise._errors import ArgumentError, ArgumentTypeError, expect
from lanewise._interchange import plain_view

Number = int | float
Comparison = Literal["<", "<=", "==", "!=", ">=", ">"]
Filter = tuple[Comparison, Number] | tuple[Data, Comparison, Number]
Name = Literal["count", "sum", "min", "max", "mean"]
_Found = tuple[int, Number | None, Number | None, Number | None, float | None, bool]
"""The fields of `Aggregates`."""

_COMPARISONS = dict(zip(("<", "<=", "==", "!=", ">=", ">"), _core.Comparison, strict=True))
_WANTED = {"count": 0, "sum": 1, "min": 2, "max": 4, "mean": 8}


class Column:
    """Numbers that may be null, from Arrow data, an array, a masked array or a buffer. Host memory is not copied."""

    def __init__(self, data: Data, field: str = "") -> None:
        self.raw = data if isinstance(data, _core.Column) else _column_of(data, field)
        self.dtype = dtype_of_scalar(self.raw.type)
        self.device = self.raw.device
        self._source: Column | None = None

    def to(self, device: DeviceLike) -> "Column":
        """A copy on the device. One that is too large for it stays on the host, and is streamed by each aggregate."""
        column = Column(self.raw.to(resolve(device)))
        if column.raw.borrows or column.device == self.device:
            column._source = self
        return column

    def __len__(self) -> int:
        return self.raw.size


def _column_of(data: Data, field: str) -> _core.Column:
    if isinstance(data, Column) and not field:
        return data.raw
    if _arrow.is_arrow(data):
        return _core.Column(_arrow.capsules_of(data), field)
    if field:
        raise ArgumentError(f"only Arrow data has fields, so there is no {field!r}")
    validity = None
    if isinstance(data, list | tuple) and any(item is None for item in data):
        data = np.ma.array([0 if item is None else item for item in data], mask=[item is None for item in data])
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        validity = np.packbits(~np.ma.getmaskarray(data), bitorder="little")
        data = np.ma.getdata(data)
    view = plain_view(data)
    if view.dtype == np.bool_:
        view = view.view(np.uint8)
    return _core.Column(view, validity)


@dataclass(frozen=True)
class Aggregates:
    """A result is `None` if it was not asked for, or if no row is left."""

    count: int = 0
    sum: Number | None = None
    min: Number | None = None
    max: Number | None = None
    mean: float | None = None
    _unsigned: bool = field(default=False, repr=False, compare=False)

    @staticmethod
    def merge(parts: Iterable["Aggregates"]) -> "Aggregates":
        """The aggregates of all the parts' rows together."""
        filled = [part for part in parts if part.count]
        rows = builtins.sum(part.count for part in filled)
        unsigned = any(part._unsigned for part in filled)
        sums = [part.sum for part in filled if part.sum is not None]
        total = builtins.sum(sums) if sums else None
        if isinstance(total, int):
            total = total % 2**64 if unsigned else (total + 2**63) % 2**64 - 2**63
        lows = [part.min for part in filled if part.min is not None]
        highs = [part.max for part in filled if part.max is not None]
        weighted = [part.mean * part.count for part in filled if part.mean is not None]
        return Aggregates(
            rows,
            total,
            builtins.min(lows, key=lambda low: (low != low, low), default=None),
            builtins.max(highs, key=lambda high: (high == high, high), default=None),
            builtins.sum(weighted) / rows if weighted else None,
            unsigned,
        )


class Options(TypedDict, total=False):
    field: str
    """The column of a table."""
    where: Filter | None
    """`(">", 5)` compares the items themselves. `("price", ">", 5)` compares another field, or another column."""
    device: DeviceLike
    """By default where the data is. Host data stays on the CPU, which reads it faster than a bus carries it."""


def _filter(where: Filter | None) -> tuple[_core.Filter | None, Column | None]:
    """Gives the other column too, which must outlive the filter."""
    if where is None:
        return None, None
    if not isinstance(where, tuple | list) or len(where) not in (2, 3):
        raise ArgumentTypeError(
            f"'where' is like ('>', 5), ('price', '>', 5) or (mask, '!=', 0), not {reprlib.repr(where)}"
        )
    by, comparison, value = (None, *where) if len(where) == 2 else where
    if comparison not in _COMPARISONS:
        raise ArgumentError(f"the comparison is one of {', '.join(_COMPARISONS)}, not {comparison!r}")
    column = None if by is None or isinstance(by, str) else Column(by)
    return _core.Filter(_COMPARISONS[comparison], value, by if column is None else column.raw), column


def _find(data: Data, wanted: int, options: Options) -> _Found:
    if not options and (found := _core.aggregate_if_ready(data, wanted)):
        return found
    if options and (unknown := options.keys() - Options.__optional_keys__):
        raise ArgumentTypeError(f"an aggregate takes field, where and device, not {', '.join(sorted(unknown))}")
    device = None if options.get("device") is None else resolve(options["device"])
    keep, other = _filter(options.get("where"))
    name = expect(options.get("field", ""), str, "field", "a column's name")
    if other is None and _arrow.is_arrow(data):
        return _core.aggregate_arrow(_arrow.capsules_of(data), _core.AggregateOptions(wanted, name, keep, device))
    column = _column_of(data, name)
    place = device or column.device or resolve("cpu")
    return _core.aggregate_column(place, column, _core.AggregateOptions(wanted, "", keep, device))


def aggregate(data: Data, *names: Name, **options: Unpack[Options]) -> Aggregates:
    """The named aggregates, or all five, in one pass. A stream is never held whole."""
    wanted = 0
    for name in names or _WANTED:
        if not isinstance(name, str) or name not in _WANTED:
            raise ArgumentTypeError(f"the aggregates are {', '.join(_WANTED)}, not {name!r}")
        wanted |= _WANTED[name]
    return Aggregates(*_find(data, wanted, options))


def sum(data: Data, **options: Unpack[Options]) -> Number | None:
    """Integers widen to 64 bits, and floats to doubles."""
    return _find(data, _WANTED["sum"], options)[1]


def min(data: Data, **options: Unpack[Options]) -> Number | None:
    """NaN is skipped."""
    return _find(data, _WANTED["min"], options)[2]


def max(data: Data, **options: Unpack[Options]) -> Number | None:
    """NaN is skipped."""
    return _find(data, _WANTED["max"], options)[3]


def count(data: Data, **options: Unpack[Options]) -> int:
    """The rows that are not null."""
    return _find(data, _WANTED["count"], options)[0]


def mean(data: Data, **options: Unpack[Options]) -> float | None:
    return _find(data, _WANTED["mean"], options)[4]
