import numpy as np
import pytest

import lanewise as lw

SLOW_ADD = """
__global__ void add(float* x, int n) {
  for (int turn = 0; turn < 200; ++turn) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) ((volatile float*)x)[i] += 1;
  }
}
"""


class Producer:
    """Has nothing but the protocol, in its form before version 1."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


@pytest.fixture
def add():
    try:
        return lw.compile(lw.cuda(SLOW_ADD), device="cuda")
    except lw.DeviceError as error:
        pytest.skip(f"skipped: {error}")


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "c16"])
def test_numpy_shares_a_cpu_buffer(dtype):
    buffer = lw.zeros((2, 3), dtype, "cpu")
    buffer.fill(1)
    for array in np.from_dlpack(buffer), np.from_dlpack(Producer(buffer)):
        assert (array.ctypes.data, array.dtype, array.tolist()) == (buffer.address, dtype, [[1] * 3] * 2)
    assert not np.from_dlpack(buffer.read_only()).flags.writeable
    assert np.from_dlpack(buffer, copy=True).ctypes.data != buffer.address


def test_a_producers_memory_is_changed_in_place(scale):
    array = np.ones((2, 4), np.float32)
    assert lw.wrap(Producer(array)).address == array.ctypes.data
    scale(Producer(array[:, ::2]), 3, 4, threads=4)
    assert array.tolist() == [[3, 1, 3, 1]] * 2


def test_any_buffer_is_copied_to_the_cpu_on_request(device):
    assert np.from_dlpack(lw.upload([1, 2]), device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError):
        lw.zeros(1, [("a", "f4")]).__dlpack__()


def test_torch_on_a_stream_of_its_own(add):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            x = torch.zeros(50_000, device="cuda")
            torch.cuda._sleep(20_000_000)
            x += 1
            assert lw.wrap(x).address == x.data_ptr()
            add(x, x.numel(), grid=1)
            assert bool((x == 201).all())
            buffer = lw.zeros(50_000, device="cuda")
            add(buffer, buffer.size, grid=1)
            shared = torch.from_dlpack(buffer)
            assert bool((shared == 200).all()) and shared.data_ptr() == buffer.address
    assert lw.upload(torch.ones(2, dtype=torch.bfloat16)).dtype == lw.bfloat16


def test_cupy_on_a_stream_of_its_own(add):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.ones(50_000, cupy.float32)
        assert lw.wrap(x).address == x.data.ptr
        add(x, x.size, grid=1)
        assert bool((x == 201).all())
        assert cupy.from_dlpack(lw.sort(cupy.array([3, 1, 2]))).tolist() == [1, 2, 3]
        buffer = lw.zeros(50_000, device="cuda")
        add(buffer, buffer.size, grid=1)
        shared = cupy.from_dlpack(buffer)
        assert bool((shared == 200).all()) and shared.data.ptr == buffer.address
        cupy.RawKernel(f'extern "C" {SLOW_ADD}', "add")((1,), (32,), (x, np.int32(x.size)))
        assert lw.min(x) == 401
    with pytest.raises(ValueError, match="contiguous"):
        add(x[::2], 1, grid=1)


def test_a_tensors_memory_lasts_as_long_as_its_buffer(add):
    torch = pytest.importorskip("torch")
    buffer = lw.wrap(torch.ones(50_000, device="cuda")[8:])
    add(buffer, buffer.size, grid=1)
    shared = torch.from_dlpack(buffer)
    del buffer
    others = [torch.zeros(50_000, device="cuda") for _ in range(4)]
    assert bool((shared == 201).all()) and not any(other.any() for other in others)


def test_library_calls_write_into_a_tensor(add):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        keys = torch.randperm(1_000_000, device="cuda", dtype=torch.int32)
        assert lw.sort(keys, in_place=True) is keys
        assert torch.equal(keys, torch.arange(1_000_000, device="cuda", dtype=torch.int32))
        totals = torch.empty_like(keys)
        lw.inclusive_scan(keys, out=totals)
        assert torch.equal(totals, keys.cumsum(0, dtype=torch.int32))
    on_host = torch.tensor([3, 1, 2])
    assert lw.sort(on_host, in_place=True).tolist() == [1, 2, 3]


def test_a_shared_buffer_cannot_be_freed():
    buffer = lw.upload([1, 2, 3], np.int32, device="cpu")
    shared = np.from_dlpack(buffer[1:])
    with pytest.raises(BufferError, match="shares"):
        buffer.free()
    assert shared.tolist() == [2, 3]
    del shared
    buffer.free()
    assert buffer.is_freed


def test_jax_waits_and_is_waited_for(add):
    jax = pytest.importorskip("jax")
    buffer = lw.zeros(50_000, device="cuda")
    add(buffer, buffer.size, grid=1)
    shared = jax.numpy.from_dlpack(buffer)
    assert shared.min() == 200 and shared.unsafe_buffer_pointer() == buffer.address
    slow = jax.lax.fori_loop(0, 2000, lambda _, x: x + 1, shared)
    assert lw.min(slow) == 2200 and lw.wrap(slow).address == slow.unsafe_buffer_pointer()


def test_jax_arrays_are_never_written(add):
    jax = pytest.importorskip("jax")
    x = jax.numpy.array([3.0, 1.0, 2.0])
    assert jax.numpy.from_dlpack(lw.sort(x)).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="read-only"):
        add(x, 3, grid=1)
