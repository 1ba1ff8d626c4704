#include <map>

#include "native.hpp"
#include "result_memory.hpp"

namespace lanewise::python {
namespace {

using namespace nb::literals;

template <typename Waitable>
bool wait(const Device& device, const Waitable& waitable, std::optional<double> timeout) {
  if (timeout || device.info().kind != DeviceKind::Cpu) {
    return wait_in_spells(timeout, [&](Seconds limit) { return waitable.wait_for(limit); });
  }
  run_blocking(device, [&] { waitable.wait(); });
  return true;
}

/// Kernels print to `sys.stdout`, so that notebooks show it and it keeps its place among Python's own output.
Device with_python_output(const Device& device) {
  static std::vector<Device> seen;
  if (std::ranges::find(seen, device) != seen.end()) return device;
  seen.push_back(device);
  const nb::gil_scoped_release unlocked;
  device.set_print_sink([](std::string_view text) {
    if (!is_python_running()) return;
    const nb::gil_scoped_acquire locked;
    nb::print(readable(text), nb::str(""));
  });
  return device;
}

Device open(const std::optional<std::string>& id) {
  const auto unlocked_open = [&] {
    const nb::gil_scoped_release unlocked;
    return id ? Device::open(*id) : Device::best();
  };
  return with_python_output(unlocked_open());
}

std::optional<Device> default_device;

Device named_device(const std::string& name) {
  static std::map<std::string, Device> opened;
  const auto found = opened.find(name);
  return found != opened.end() ? found->second : opened.emplace(name, open(name)).first->second;
}

nb::object set_default_device(Given device) {
  default_device = device.is_none() ? std::nullopt : std::optional(device_from(device));
  return nb::none();
}

void trim(const Device& device) {
  result_memory::trim();
  const nb::gil_scoped_release unlocked;
  device.trim();
}

void bind_info(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_prop_ro("id", device_id)
      .def_prop_ro("kind", [](const DeviceInfo& info) { return to_string(info.kind); })
      .def_ro("index", &DeviceInfo::index)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("architecture", &DeviceInfo::architecture)
      .def_ro("is_gpu", &DeviceInfo::is_gpu)
      .def_ro("has_matrix_units", &DeviceInfo::has_matrix_units)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_ro("subgroup_size", &DeviceInfo::subgroup_size)
      .def_ro("compute_units", &DeviceInfo::compute_units)
      .def_prop_ro("max_threads_per_group", [](const DeviceInfo& info) { return info.limits.max_threads_per_group; })
      .def_prop_ro("max_workgroup_bytes", [](const DeviceInfo& info) { return info.limits.max_workgroup_bytes; })
      .def_prop_ro("max_buffer_bytes", [](const DeviceInfo& info) { return info.limits.max_buffer_bytes; })
      .def("__repr__", [](const DeviceInfo& info) { return "<" + device_id(info) + " " + info.name + ">"; });
  module.def("devices", &Device::list, Unlocked(), "Every device present: CUDA, then Vulkan, then the CPU.");

  record<MemoryUsage>(module, "MemoryUsage")
      .def_ro("live_buffers", &MemoryUsage::live_buffers)
      .def_ro("live_bytes", &MemoryUsage::live_bytes)
      .def_ro("reserved_bytes", &MemoryUsage::reserved_bytes);
}

void bind_waiting(nb::module_& module) {
  nb::class_<Work>(module, "Ticket", "Stands for submitted work. Dropping it neither waits nor cancels.", nb::pooled())
      .def(
          "ready", [](const Work& work) { return work.ticket.ready(); }, Unlocked())
      .def(
          "wait",
          [](const Work& work, std::optional<double> timeout) { return wait(work.device, work.ticket, timeout); },
          "timeout"_a = nb::none(), "False if the timeout comes first. Raises what the work failed with.")
      .def("cancel", [](const Work& work) { return work.ticket.cancel(); }, Unlocked());

  nb::class_<Timeline>(module, "Timeline", "A counter that only rises, for ordering the host and batches.")
      .def(nb::init<std::uint64_t>(), "value"_a = 0)
      .def_prop_ro("value", &Timeline::value, Unlocked())
      .def_prop_ro("signal_count", &Timeline::signal_count, Unlocked())
      .def("signal", &Timeline::signal, "value"_a, Unlocked())
      .def(
          "wait",
          [](const Timeline& timeline, std::uint64_t value, std::optional<double> timeout) {
            return wait_in_spells(timeout, [&](Seconds limit) { return timeline.wait_for(value, limit); });
          },
          "value"_a, "timeout"_a = nb::none());
}

}  // namespace

Device device_from(Given device) {
  if (device.is_none()) return default_device ? *default_device : default_device.emplace(open(std::nullopt));
  if (PyUnicode_Check(device.object.ptr())) return named_device(device.text());
  if (nb::isinstance<DeviceInfo>(device.object)) return named_device(device_id(nb::cast<DeviceInfo>(device.object)));
  const Device* given = nullptr;
  if (!nb::try_cast(device.object, given, false))
    device.refuse("a lanewise.Device, or a name such as 'cpu' or 'cuda:1'");
  return *given;
}

Device cpu_device() {
  static std::optional<Device> cpu;
  return cpu ? *cpu : cpu.emplace(named_device("cpu"));
}

void wait_for_device(const Device& device) { wait(device, device, std::nullopt); }

void bind_devices(nb::module_& module) {
  implement("resolve", device_from);
  implement("set_default_device", set_default_device);
  bind_info(module);
  nb::class_<Device>(module, "Device", "A CPU or a GPU: 'cpu', 'cuda:1' and so on, or else the best one.")
      .def(
          "__init__",
          [](Device* self, nb::handle id) {
            const Given given{id, "id"};
            // Opening anew replaces a device that was lost.
            new (self) Device(open(id.is_none()                ? std::nullopt
                                   : PyUnicode_Check(id.ptr()) ? std::optional(given.text())
                                                               : device_from(given).id()));
          },
          "id"_a = nb::none(), nb::sig("def __init__(self, id: Device | DeviceInfo | str | None = None) -> None"))
      .def_prop_ro("id", &Device::id)
      .def_prop_ro("info", &Device::info, nb::rv_policy::reference)
      .def(
          "wait", [](const Device& device, std::optional<double> timeout) { return wait(device, device, timeout); },
          "timeout"_a = nb::none(), "Waits for all work submitted so far. False if the timeout comes first.")
      .def("cancel", &Device::cancel, Unlocked())
      .def("memory_usage", &Device::memory_usage, Unlocked())
      .def("trim", trim, "Gives back the memory that is kept for later buffers and arrays.")
      .def(
          "__eq__",
          [](const Device& device, nb::handle other) {
            return nb::isinstance<Device>(other) && nb::cast<Device>(other) == device;
          },
          "other"_a.none())
      .def("__hash__", [](const Device& device) { return nb::hash(nb::cast(device.id())); })
      .def("__reduce__",
           [](const Device& device) { return nb::make_tuple(nb::type<Device>(), nb::make_tuple(device.id())); })
      .def("__repr__", [](const Device& device) { return "Device('" + device.id() + "')"; });
  bind_waiting(module);
}

}  // namespace lanewise::python
