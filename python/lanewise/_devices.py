"""Which device is meant."""

from functools import cache

from lanewise._core import Device

DeviceLike = Device | str | None

_default: Device | None = None


@cache
def _named(name: str) -> Device:
    return Device(name)


def default_device() -> Device:
    """Where buffers and kernels go unless they are told: `LANEWISE_DEVICE`, else CUDA, a Vulkan GPU or the CPU."""
    global _default
    if _default is None:
        _default = Device()
    return _default


def set_default_device(device: DeviceLike) -> None:
    """With `None`, the choice is made afresh."""
    global _default
    _default = None if device is None else resolve(device)


def resolve(device: DeviceLike) -> Device:
    if device is None:
        return default_device()
    return _named(device) if isinstance(device, str) else device


def cpu() -> Device:
    return _named("cpu")
