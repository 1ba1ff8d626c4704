import os

import pytest

import lanewise as lw

SCALE = """
__global__ void scale(float* x, float k, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= k;
}
"""


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["LANEWISE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["cpu", "cuda", "vulkan"])
def device(request):
    """Runs the test with each kind of device as the default."""
    try:
        lw.set_default_device(request.param)
    except lw.DeviceError as error:
        pytest.skip(f"skipped: {error}")
    yield lw.default_device()
    lw.default_device().wait()
    lw.set_default_device(None)


@pytest.fixture
def scale(device):
    return lw.compile(lw.cuda(SCALE, "scale.cu"))
