import gc
import pickle
import weakref

import numpy as np
import pytest

import lanewise as lw

BASE = np.arange(24, dtype=np.int32).reshape(4, 6)


@pytest.mark.parametrize(
    "array",
    [
        BASE,
        BASE.T,
        BASE[::-1, 1::2],
        BASE.astype(">f8"),
        BASE[:0],
        np.array(7),
        BASE > 3,
        BASE * 1j,
        np.broadcast_to(BASE, (2, 4, 6)),
    ],
)
def test_any_array_comes_back(device, array):
    buffer = lw.upload(array)
    assert (buffer.shape, buffer.dtype, buffer.device) == (array.shape, array.dtype.newbyteorder("="), device)
    np.testing.assert_array_equal(buffer.numpy(), array)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(buffer)), array)


def test_views_share_memory(device):
    buffer = lw.zeros((4, 2), np.uint16)
    buffer[1:3].fill(7)
    buffer[-1].write([1, 65535])
    buffer[0].write(buffer[3])
    assert buffer.numpy().tolist() == [[1, 65535], [7, 7], [7, 7], [1, 65535]]
    assert buffer.view(np.uint32)[1].item() == 0x70007
    assert buffer.reshape((2, -1)).shape == (2, 4)
    with pytest.raises(lw.ArgumentError, match="read-only"):
        buffer.read_only().clear()
    with pytest.raises(IndexError):
        buffer[4]


def test_indices_and_single_items_act_as_in_numpy(device):
    buffer, array = lw.upload(BASE).reshape(2, 2, 6), BASE.reshape(2, 2, 6).copy()
    for index, values in (1, 7), ((0, -1, slice(1, 3)), [8, 9]), ((0, 0, np.int8(5)), np.int32(0)), ((1, 0), BASE[0]):
        buffer[index] = array[index] = values
        np.testing.assert_array_equal(buffer[index], array[index])
    np.testing.assert_array_equal(buffer, array)
    assert (bool(buffer[0, 0, :1]), int(buffer[0, 1, 1]), float(buffer[1, 1, 0])) == (False, 8, 7.0)
    assert lw.zeros(np.array([2, 3]), (np.float32, 4)).shape == (2, 3, 4)
    assert weakref.ref(buffer)() is buffer
    for index in 2, -3, (0, 0, 0, 0):
        with pytest.raises(IndexError, match="shape"):
            buffer[index]


@pytest.mark.parametrize("values", [[1.5], [256], [-1], [2**70], np.ones(1, np.int64), ["1"]])
def test_nothing_is_cast_in_silence(device, values):
    buffer = lw.upload([9], np.uint8)
    with pytest.raises(TypeError):
        buffer.write(values)
    with pytest.raises(lw.ArgumentTypeError):
        lw.upload(values, np.uint8)
    assert buffer.item() == 9


def test_what_a_device_cannot_hold_is_refused(device):
    with pytest.raises(TypeError, match="<U1"):
        lw.upload(np.array(["a"]))
    with pytest.raises(ValueError, match="masked"):
        lw.upload(np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(ValueError, match="shape"):
        lw.zeros(-1)
    with pytest.raises(MemoryError):
        lw.zeros(2**50)


def test_a_freed_buffer_says_so(device):
    before = device.memory_usage().live_buffers
    buffer = lw.zeros(4)
    buffer.label = "weights"
    buffer.free()
    assert device.memory_usage().live_buffers <= before
    with pytest.raises(lw.ArgumentError, match="weights"):
        buffer.numpy()


def test_a_wrapped_array_lives_as_long_as_its_buffer():
    array = np.zeros(3)
    alive = weakref.ref(array)
    buffer = lw.wrap(array)
    buffer.fill(2)
    buffer.device.wait()
    assert array.tolist() == [2, 2, 2]
    del array
    gc.collect()
    assert alive() is not None
    del buffer
    lw.Device("cpu").wait()
    assert alive() is None


def test_a_missing_device_is_an_error():
    with pytest.raises(lw.DeviceError, match="cpu:3"):
        lw.Device("cpu:3")
    assert lw.devices()[-1].id == "cpu:0"
