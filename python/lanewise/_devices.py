"""Which device is meant."""

from lanewise._core import Device, DeviceInfo
from lanewise._native import native

DeviceLike = Device | DeviceInfo | str | None


def default_device() -> Device:
    """Where buffers and kernels go unless they are told: `LANEWISE_DEVICE`, else CUDA, a Vulkan GPU or the CPU."""
    return resolve(None)


@native
def set_default_device(device: DeviceLike) -> None:
    """With `None`, the choice is made afresh."""


@native
def resolve(device: DeviceLike) -> Device:
    """`None` is the default device."""
