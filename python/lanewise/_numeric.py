"""Matrix products, distances and particle densities, in float32 and float64."""

import math
from collections.abc import Callable
from enum import Enum
from typing import Any, Literal, TypeVar, Unpack

import numpy as np

from lanewise import _core
from lanewise._buffer import Buffer, Shape
from lanewise._call import Call, View, Where
from lanewise._errors import ArgumentError
from lanewise._interchange import Data

Activation = Literal["none", "relu", "gelu", "silu", "sigmoid", "tanh"]
SphKernel = Literal["quartic", "poly6", "spiky", "cubic_spline", "wendland"]
_Choice = TypeVar("_Choice", bound=Enum)


def _choice(choices: type[_Choice], name: str) -> _Choice:
    if name not in choices.__members__:
        raise ArgumentError(f"{name!r} is not one of {', '.join(choices.__members__)}")
    return choices[name]


def _matrix(name: str, view: View) -> tuple[int, int]:
    if view.ndim != 2:
        raise ArgumentError(f"{name} must have two dimensions, not the shape {view.shape}")
    return view.shape[0], view.shape[1]


def _result(call: Call, out: Data, shape: Shape, like: View) -> View:
    result = call.output(out, shape, like.dtype)
    if result.shape != shape:
        raise ArgumentError(f"the result has the shape {shape}, but out has {result.shape}")
    return result


def _as_stored(data: Data, transposed: bool) -> tuple[Data, bool]:
    """A transposed NumPy array needs no copy."""
    if type(data) is np.ndarray and data.ndim > 1 and not data.flags.c_contiguous and data.mT.flags.c_contiguous:
        return data.mT, not transposed
    return data, transposed


def matmul(
    a: Data,
    b: Data,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    beta: float = 0,
    bias: Data = None,
    activation: Activation = "none",
    plain: bool = False,
    out: Data = None,
    **where: Unpack[Where],
) -> Any:
    """`activation(alpha * a @ b + beta * out + bias)`. Leading axes are a batch, which shares a matrix or vector."""
    (a, transpose_a), (b, transpose_b) = _as_stored(a, transpose_a), _as_stored(b, transpose_b)
    call = Call(where, a, b, bias)
    left, right, offsets = call.inputs
    stacks = {left.shape[:-2], right.shape[:-2]} - {()}
    if min(left.ndim, right.ndim) == 0 or len(stacks) > 1:
        shapes = f"{left.shape} and {right.shape}"
        raise ArgumentError(f"matmul takes vectors, matrices, or stacks of one length, not {shapes}")
    *rows, k = left.shape[-2:][:: -1 if transpose_a else 1]
    inner, *columns = right.shape[-2:][:: -1 if transpose_b else 1]
    if k != inner:
        raise ArgumentError(f"a has {k} columns, but b has {inner} rows")
    if beta != 0 and out is None:
        raise ArgumentError("beta scales what is in out, so give out too")

    stack = stacks.pop() if stacks else ()
    options = _core.MatmulOptions()
    options.a = _core.MatrixLayout(transpose_a, left.ndim <= 2)
    options.b = _core.MatrixLayout(transpose_b, right.ndim <= 2)
    options.batch, options.alpha, options.beta, options.plain = math.prod(stack), alpha, beta, plain
    options.activation = _choice(_core.Activation, activation)
    result = _result(call, out, (*stack, *rows, *columns), left)
    _core.matmul(call.place, left, right, result, offsets, math.prod(rows), math.prod(columns), k, options)
    return call.finish(result, out)


def _on_matrix(
    work: Callable[..., None], x: Data, shape_of: Callable[[int, int], Shape], out: Data, where: Where
) -> Any:
    call = Call(where, x)
    (matrix,) = call.inputs
    rows, columns = _matrix("x", matrix)
    result = _result(call, out, shape_of(rows, columns), matrix)
    work(call.place, matrix, result, rows, columns)
    return call.finish(result, out)


def transpose(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    return _on_matrix(_core.transpose, x, lambda rows, columns: (columns, rows), out, where)


def row_sums(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    return _on_matrix(_core.row_sums, x, lambda rows, _: (rows,), out, where)


def column_sums(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    return _on_matrix(_core.column_sums, x, lambda _, columns: (columns,), out, where)


def _point_counts(queries: View, train: View) -> tuple[int, int, int]:
    (rows, dimensions), (columns, others) = _matrix("queries", queries), _matrix("train", train)
    if dimensions != others:
        raise ArgumentError(f"the queries have {dimensions} coordinates, but train has {others}")
    return rows, columns, dimensions


def pairwise_distance(
    queries: Data, train: Data, *, squared: bool = True, out: Data = None, **where: Unpack[Where]
) -> Any:
    """`out[i, j]` is the squared distance from row `i` of `queries` to row `j` of `train`."""
    call = Call(where, queries, train)
    rows, columns, dimensions = _point_counts(*call.inputs)
    result = _result(call, out, (rows, columns), call.inputs[0])
    _core.pairwise_distance(call.place, call.inputs[0], call.inputs[1], result, dimensions, squared)
    return call.finish(result, out)


def nearest_neighbours(
    queries: Data, train: Data, k: int, *, squared: bool = True, **where: Unpack[Where]
) -> tuple[Any, Any]:
    """The indices of the `k` rows of `train` nearest to each query, nearest first, and their distances."""
    call = Call(where, queries, train)
    first, second = call.inputs
    rows, columns, dimensions = _point_counts(first, second)
    if not 0 <= k <= columns:
        raise ArgumentError(f"k is {k}, but train has {columns} points")
    indices, distances = call.new((rows, k), np.dtype(np.int64)), call.new((rows, k), first.dtype)
    _core.nearest_neighbours(call.place, first, second, indices, distances, dimensions, k, squared)
    return call.finish(indices), distances


class NeighbourGrid:
    """Points sorted into cells. Pass `buffer` to a kernel that starts with the text of `source`."""

    def __init__(self, positions: Data, radius: float, **where: Unpack[Where]) -> None:
        call = Call(where, positions)
        (points,) = call.inputs
        self.shape = _matrix("positions", points)
        self.radius = radius
        self.device = call.device
        self.raw = _core.NeighbourGrid(call.place, points, radius, self.shape[1])
        memory = self.raw.buffer()
        self.buffer = Buffer(memory, np.dtype("V1"), (memory.nbytes,))
        call.finish(points)

    def update(self, positions: Data, **where: Unpack[Where]) -> None:
        """Sorts as many new positions into the same memory."""
        where.setdefault("device", self.device)
        call = Call(where, positions)
        self.raw.update(call.place, call.inputs[0])
        call.finish(call.inputs[0])

    def order(self) -> Buffer:
        """The points' indices in the grid's order."""
        return Buffer(self.raw.order(), np.dtype(np.uint32), self.shape[:1])

    @staticmethod
    def source(language: Literal["cuda", "wgsl"]) -> str:
        return _core.NeighbourGrid.source(_choice(_core.Language, language))


def sph_density(
    positions: Data | NeighbourGrid,
    masses: Data,
    h: float | None = None,
    *,
    kernel: SphKernel = "quartic",
    out: Data = None,
    **where: Unpack[Where],
) -> Any:
    """For each particle, the sum of mass times weight over all nearer than `h`. A grid brings its radius as `h`."""
    grid = positions if isinstance(positions, NeighbourGrid) else None
    if grid is not None:
        where.setdefault("device", grid.device)
    call = Call(where, positions if grid is None else None, masses)
    points, weights = call.inputs
    result, weighing = _result(call, out, (weights.size,), weights), _choice(_core.SphKernel, kernel)
    if grid is not None and h in (None, grid.radius):
        _core.grid_density(call.place, grid.raw, weights, result, weighing)
    elif grid is None and h is not None:
        dimensions = _matrix("positions", points)[1]
        _core.sph_density(call.place, points, weights, result, h, weighing, dimensions)
    else:
        raise ArgumentError("positions need an h, and a grid has its own")
    return call.finish(result, out)
