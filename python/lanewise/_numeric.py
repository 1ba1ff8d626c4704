"""Matrix products, distances and particle densities, in float32 and float64."""

from typing import Any, Literal, Unpack

import numpy as np

from lanewise import _core
from lanewise._buffer import Buffer, Data
from lanewise._errors import ArgumentError
from lanewise._native import native
from lanewise._where import Where

Activation = Literal["none", "relu", "gelu", "silu", "sigmoid", "tanh"]
SphKernel = Literal["quartic", "poly6", "spiky", "cubic_spline", "wendland"]


@native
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


@native
def transpose(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    """A copy of a matrix, with rows and columns swapped."""


@native
def row_sums(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    """One sum for each row of a matrix."""


@native
def column_sums(x: Data, *, out: Data = None, **where: Unpack[Where]) -> Any:
    """One sum for each column of a matrix."""


@native
def pairwise_distance(
    queries: Data, train: Data, *, squared: bool = True, out: Data = None, **where: Unpack[Where]
) -> Any:
    """`out[i, j]` is the squared distance from row `i` of `queries` to row `j` of `train`."""


@native
def nearest_neighbours(
    queries: Data, train: Data, k: int, *, squared: bool = True, **where: Unpack[Where]
) -> tuple[Any, Any]:
    """The indices of the `k` rows of `train` nearest to each query, nearest first, and their distances."""


@native
def make_grid(positions: Data, radius: float, **where: Unpack[Where]) -> _core.NeighbourGrid: ...


@native
def update_grid(grid: _core.NeighbourGrid, positions: Data, **where: Unpack[Where]) -> None: ...


class NeighbourGrid(_core.NeighbourGrid):
    """Points sorted into cells. Pass `buffer` to a kernel that starts with the text of `source`."""

    def __init__(self, positions: Data, radius: float, **where: Unpack[Where]) -> None:
        super().__init__(make_grid(positions, radius, **where))
        memory = _core.grid_memory(self)
        self.buffer = Buffer(memory, np.dtype("V1"), (memory.nbytes,))

    def update(self, positions: Data, **where: Unpack[Where]) -> None:
        """Sorts as many new positions into the same memory."""
        update_grid(self, positions, **where)

    def order(self) -> Buffer:
        """The points' indices in the grid's order."""
        return Buffer(_core.grid_order(self), np.dtype(np.uint32), self.shape[:1])

    @staticmethod
    def source(language: Literal["cuda", "wgsl"]) -> str:
        if language not in _core.Language.__members__:
            raise ArgumentError(f"the language is 'cuda' or 'wgsl', not {language!r}")
        return _core.grid_source(_core.Language[language])


@native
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
