#include "launches.hpp"

#include <sstream>

#include "native.hpp"
#include "view.hpp"

namespace lanewise::python {
namespace {

/// Absent for what the Python package must look at first: arrays, structs and anything unknown.
std::optional<Argument> plain_argument(nb::handle object) {
  if (is_number(object)) return number_from(object);
  if (const AnyBuffer* buffer = buffer_in(object)) {
    return buffer->element().scalar ? std::optional<Argument>(*buffer) : std::nullopt;
  }
  if (const Argument* ready = nullptr; nb::try_cast(object, ready, false) && ready) return *ready;
  return object.is_none() ? std::optional<Argument>(nullptr) : std::nullopt;
}

std::array<std::uint64_t, 3> extents_of(nb::handle object, const char* name) {
  std::array<std::uint64_t, 3> extents{1, 1, 1};
  if (nb::try_cast(object, extents[0], false)) return extents;
  const nb::tuple items = nb::isinstance<nb::sequence>(object) ? nb::tuple(object) : nb::make_tuple(object);
  bool fits = !items.empty() && items.size() <= extents.size();
  for (std::size_t axis = 0; fits && axis < items.size(); ++axis) {
    fits = PyIndex_Check(nb::handle(items[axis]).ptr()) && nb::try_cast(items[axis], extents[axis]);
  }
  if (fits) return extents;
  throw Error(ErrorKind::Grid, std::string(name) + " takes one to three integers from 0, not " + shown(object));
}

/// The keywords of a launch that are not the kernel's arguments.
struct GridKeywords {
  nb::handle threads = nb::none();
  nb::handle groups = nb::none();
  nb::handle block = nb::none();
  nb::handle shared = nb::none();

  /// Null for any other name.
  nb::handle* find(std::string_view name) {
    return name == "threads"  ? &threads
           : name == "grid"   ? &groups
           : name == "block"  ? &block
           : name == "shared" ? &shared
                              : nullptr;
  }
};

Grid grid_of(const GridKeywords& keywords) {
  const auto& [threads, groups, block, shared] = keywords;
  if (threads.is_none() && groups.is_none()) {
    throw Error(ErrorKind::Grid, "give threads=N or grid=N; a kernel that returns a value is run by call()");
  }
  if (!threads.is_none() && !groups.is_none()) throw Error(ErrorKind::Grid, "give threads or grid, not both");
  Grid grid{.counts_threads = !threads.is_none()};
  if (!shared.is_none()) grid.shared_bytes = Given{shared, "shared"}.size();
  if (grid.counts_threads) {
    grid.extent = extents_of(threads, "threads");
  } else if (const AnyBuffer* counts = buffer_in(groups)) {
    grid.from = *counts;
  } else {
    grid.extent = extents_of(groups, "grid");
  }
  if (block.is_none()) return grid;
  const auto [x, y, z] = extents_of(block, "block");
  const auto narrow = [](std::uint64_t extent) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(extent, UINT32_MAX));
  };
  return grid.block(narrow(x), narrow(y), narrow(z));
}

/// With `has_grid`, that is among the named arguments.
std::optional<Launch> plain_launch(const nb::tuple& positional, const nb::dict& named, bool has_grid) {
  Launch launch;
  launch.arguments.reserve(positional.size());
  for (const nb::handle object : positional) {
    std::optional<Argument> argument = plain_argument(object);
    if (!argument) return std::nullopt;
    launch.arguments.push_back(std::move(*argument));
  }
  GridKeywords keywords;
  for (const auto [key, object] : named) {
    std::string name = Given{key, "a keyword"}.text();
    if (nb::handle* const keyword = has_grid ? keywords.find(name) : nullptr) {
      *keyword = object;
    } else if (std::optional<Argument> argument = plain_argument(object)) {
      launch.arguments.push_back(arg(std::move(name), std::move(*argument)));
    } else {
      return std::nullopt;
    }
  }
  if (has_grid) launch.grid = grid_of(keywords);
  return launch;
}

Work run(const Kernel& kernel, const Launch& launch) {
  const Device device = kernel.device();
  return {blocking_result(device, [&] { return device.run(kernel, launch.grid, Arguments(launch.arguments)); }),
          device};
}

Work submit(Batch& batch, Arguments changes) {
  const Device device = batch.device();
  return {blocking_result(device, [&] { return batch.submit(changes); }), device};
}

void bind_arguments(nb::module_& module) {
  const nb::class_<Argument> argument(module, "Argument");
  module.def("memory_argument", [](const AnyBuffer& buffer) { return Argument(buffer); });
  module.def("numbers_argument", [](const nb::iterable& items) {
    std::vector<Number> numbers;
    for (const nb::handle item : items) numbers.push_back(number_from(item));
    return Argument(std::move(numbers));
  });
  module.def("bytes_argument", [](nb::handle bytes, Element element) {
    return Argument(Bytes(HostBytes(bytes, false).span(), element));
  });
  const nb::class_<Launch> launch(module, "Launch");
  module.def("plain_launch", plain_launch);
}

void bind_batches(nb::module_& module) {
  static constexpr const char* kKinds[] = {"launch", "copy", "fill", "host", "wait", "signal", "barrier"};
  nb::class_<CommandInfo>(module, "Command")
      .def_prop_ro("kind", [](const CommandInfo& command) { return kKinds[static_cast<int>(command.kind)]; })
      .def_ro("label", &CommandInfo::label)
      .def_ro("work_items", &CommandInfo::work_items);
  nb::class_<BarrierInfo>(module, "Barrier")
      .def_ro("earlier", &BarrierInfo::earlier)
      .def_ro("later", &BarrierInfo::later)
      .def_ro("reason", &BarrierInfo::reason);

  nb::class_<Batch>(module, "Batch")
      .def("__init__",
           [](Batch* self, const Device& device, const std::string& label) { new (self) Batch(device.batch(label)); })
      .def(
          "run",
          [](Batch& batch, const Kernel& kernel, const Launch& launch) {
            batch.run(kernel, launch.grid, Arguments(launch.arguments));
          },
          Unlocked())
      .def(
          "copy", [](Batch& batch, const AnyBuffer& from, const AnyBuffer& to) { batch.copy(from, to); }, Unlocked())
      .def("fill",
           [](Batch& batch, const AnyBuffer& buffer, nb::handle pattern) {
             const HostBytes bytes(pattern, false);
             const nb::gil_scoped_release unlocked;
             batch.fill_bytes(buffer, bytes.span());
           })
      .def("host",
           [](Batch& batch, const nb::callable& function) {
             std::shared_ptr<PyObject> kept = share(function);
             const nb::gil_scoped_release unlocked;
             batch.host([kept = std::move(kept)] {
               if (!is_python_running()) return;
               const nb::gil_scoped_acquire locked;
               nb::handle(kept.get())();
             });
           })
      .def(
          "wait", [](Batch& batch, const Timeline& timeline, std::uint64_t value) { batch.wait(timeline, value); },
          Unlocked())
      .def(
          "signal", [](Batch& batch, const Timeline& timeline, std::uint64_t value) { batch.signal(timeline, value); },
          Unlocked())
      .def(
          "barrier", [](Batch& batch) { batch.barrier(); }, Unlocked())
      .def(
          "label", [](Batch& batch, const std::string& text) { batch.label(text); }, Unlocked())
      .def("submit", [](Batch& batch) { return submit(batch, {}); })
      .def("submit_with", [](Batch& batch, const Launch& changes) { return submit(batch, changes.arguments); })
      .def("commands", &Batch::commands, Unlocked())
      .def("barriers", &Batch::barriers, Unlocked())
      .def("reset", &Batch::reset, Unlocked())
      .def("__str__", [](const Batch& batch) { return (std::ostringstream() << batch).str(); }, Unlocked());
}

}  // namespace

PyObject* launch_kernel(PyObject* kernel, PyObject* positional, PyObject* named) {
  return guarded([&]() -> nb::object {
    const auto items = nb::borrow<nb::tuple>(positional);
    const nb::dict keywords = named == nullptr ? nb::dict() : nb::borrow<nb::dict>(named);
    const std::optional<Launch> launch = plain_launch(items, keywords, true);
    if (!launch) return nb::handle(kernel).attr("_convert_and_launch")(items, keywords);
    return nb::cast(run(nb::cast<const Kernel&>(nb::handle(kernel)), *launch));
  });
}

void bind_launches(nb::module_& module) {
  bind_arguments(module);
  module.def("run", run);
  module.def("call", [](const Kernel& kernel, const Launch& launch) {
    return blocking_result(kernel.device(), [&] { return kernel.device().call(kernel, Arguments(launch.arguments)); });
  });
  module.def("time", [](const Kernel& kernel, const Launch& launch) {
    const Device device = kernel.device();
    return blocking_result(device,
                           [&] { return device.time(kernel, launch.grid, Arguments(launch.arguments)).count(); });
  });
  bind_batches(module);
}

}  // namespace lanewise::python
