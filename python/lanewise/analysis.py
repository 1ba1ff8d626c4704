"""Why a kernel is wrong or slow: the checker, the profiler, their models, and the trace."""

from typing import Any

from lanewise import _core
from lanewise._core import (
    Ceilings,
    Finding,
    Multiprocessor,
    Profile,
    clear_trace,
    divergence,
    estimated_time,
    group_count,
    occupancy,
    peak_rate,
    roofline,
    set_tracing,
    trace_events,
)
from lanewise._devices import DeviceLike, resolve
from lanewise._kernel import Kernel, Path, encoded, prepare

__all__ = [
    "Ceilings",
    "Finding",
    "Multiprocessor",
    "Profile",
    "ceilings_of",
    "check",
    "check_launches",
    "clear_trace",
    "divergence",
    "estimated_time",
    "group_count",
    "multiprocessor_of",
    "occupancy",
    "peak_rate",
    "profile",
    "roofline",
    "save_trace",
    "set_tracing",
    "take_findings",
    "trace_events",
]


def check(kernel: Kernel, /, *positional: object, **named: Any) -> list[Finding]:
    """Runs a launch, and gives its races, accesses out of range, uninitialized reads and uneven barriers."""
    launch, arguments = prepare(kernel, positional, named)
    findings = _core.check(kernel, launch)
    arguments.give_back()
    return findings


def profile(kernel: Kernel, /, *positional: object, **named: Any) -> Profile:
    """Times a launch and counts what it does. The arguments end as one launch leaves them."""
    launch, arguments = prepare(kernel, positional, named)
    found = _core.profile(kernel, launch)
    arguments.give_back()
    return found


def check_launches(on: bool = True, device: DeviceLike = None) -> None:
    """While on, every launch on the device is checked, and the next wait raises `KernelFault` with the findings."""
    _core.check_launches(resolve(device), on)


def take_findings(device: DeviceLike = None) -> list[Finding]:
    """What those launches have shown since the last call."""
    return _core.take_findings(resolve(device))


def multiprocessor_of(device: DeviceLike = None) -> Multiprocessor | None:
    """`None` where the driver does not say."""
    return _core.multiprocessor_of(resolve(device))


def ceilings_of(device: DeviceLike = None, f64: bool = False) -> Ceilings:
    """Measured once, and then cached."""
    return _core.ceilings_of(resolve(device), f64)


def save_trace(path: Path) -> None:
    """Writes a file that Perfetto opens."""
    _core.save_trace(encoded(path))
