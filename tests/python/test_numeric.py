import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

RANDOM = np.random.default_rng(4)
A = RANDOM.integers(-4, 5, (3, 17, 9)).astype(np.float32)
B = RANDOM.integers(-4, 5, (9, 21)).astype(np.float32)


def test_matmul(device):
    assert_array_equal(lw.matmul(A, B, device=device), A @ B)
    assert_array_equal(lw.matmul(B.T, A[0].T, device=device), B.T @ A[0].T)
    out = lw.upload(np.ones((17, 21), np.float32))
    lw.matmul(lw.upload(A[1]), lw.upload(B.T), transpose_b=True, beta=2, bias=B[0], activation="relu", out=out)
    assert_array_equal(out, np.maximum(A[1] @ B + 2 + B[0], 0))
    with pytest.raises(ValueError, match="9 columns"):
        lw.matmul(A, A)
    with pytest.raises(TypeError):
        lw.matmul(A, B.astype(np.float64))


def test_matmul_takes_vectors(device):
    stack, row, column = np.arange(24.0).reshape(2, 3, 4), np.arange(3.0), np.arange(4.0)
    for a, b in (stack[0], column), (row, stack[0]), (row, row), (stack, column), (row, stack), (stack[0].T, row):
        np.testing.assert_array_equal(lw.matmul(a, b, device=device), a @ b, strict=True)


def test_transpose_and_sums(device):
    assert_array_equal(lw.transpose(lw.upload(B)), B.T)
    assert_array_equal(lw.row_sums(B, device=device), B.sum(1))
    assert_array_equal(lw.column_sums(B, device=device), B.sum(0))


def test_distances(device):
    expected = ((A[0][:, None] - A[1]) ** 2).sum(2)
    assert_array_equal(lw.pairwise_distance(A[0], A[1], device=device), expected)
    indices, distances = lw.nearest_neighbours(A[0], A[1], 3, squared=False, device=device)
    assert_array_equal(indices, np.argsort(expected, kind="stable")[:, :3])
    assert_allclose(distances, np.sqrt(np.sort(expected)[:, :3]), 1e-6)


def test_a_table_is_a_matrix():
    points = pytest.importorskip("pyarrow").table({"x": [30000.0, 30003], "y": [40000.0, 40004]})
    assert lw.pairwise_distance(points, points).tolist() == [[0, 25], [25, 0]]


def test_sph_density(device):
    positions, masses = np.array([[0, 0, 0], [0.5, 0, 0]], np.float32), np.ones(2, np.float32)
    assert_allclose(lw.sph_density(positions, masses, 2, device=device), 1.87890625, 1e-6)
    grid = lw.NeighbourGrid(lw.upload(positions), 2)
    grid.update(positions * 10)
    assert lw.sph_density(grid, masses).tolist() == [1, 1]
    assert sorted(grid.order().numpy()) == [0, 1]
    with pytest.raises(ValueError, match="h"):
        lw.sph_density(positions, masses, -1)
