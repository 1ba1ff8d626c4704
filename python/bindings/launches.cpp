#include "launches.hpp"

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
  if (is_numpy_number(object)) return number_from(object);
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

/// Each plain array of numbers among a launch's arguments, and the index of the null that stands in for it.
using Arrays = std::vector<std::pair<std::size_t, View>>;

/// With `has_grid`, that is among the named arguments. Without `arrays`, none is plain.
std::optional<Launch> plain_launch(const nb::tuple& positional, const nb::dict& named, bool has_grid, Arrays* arrays) {
  Launch launch;
  launch.arguments.reserve(positional.size());
  const auto add = [&](std::string name, nb::handle object) {
    std::optional<Argument> argument = plain_argument(object);
    if (!argument) {
      std::optional<View> array = arrays ? plain_array(object) : std::nullopt;
      if (!array || !array->dtype.element.scalar) return false;
      arrays->emplace_back(launch.arguments.size(), std::move(*array));
      argument = nullptr;
    }
    launch.arguments.push_back(name.empty() ? std::move(*argument) : arg(std::move(name), std::move(*argument)));
    return true;
  };
  for (const nb::handle object : positional) {
    if (!add({}, object)) return std::nullopt;
  }
  GridKeywords keywords;
  for (const auto [key, object] : named) {
    std::string name = Given{key, "a keyword"}.text();
    if (nb::handle* const keyword = has_grid ? keywords.find(name) : nullptr) {
      *keyword = object;
    } else if (!add(std::move(name), object)) {
      return std::nullopt;
    }
  }
  if (has_grid) launch.grid = grid_of(keywords);
  return launch;
}

/// Null unless it is plain to see: a variable or a named argument shifts the positions after it.
const Parameter* parameter_at(const KernelInterface& interface, Arguments arguments, std::size_t index) {
  const auto& parameters = interface.parameters;
  if (const std::string& name = arguments[index].name(); !name.empty()) {
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    return found == parameters.end() ? nullptr : &*found;
  }
  const auto shifts = [&](const Parameter& parameter) {
    return parameter.kind == ParameterKind::Variable || std::ranges::any_of(arguments, [&](const Argument& given) {
             return given.name().starts_with(parameter.name);
           });
  };
  if (index >= parameters.size() || std::ranges::any_of(std::span(parameters).first(index + 1), shifts)) return nullptr;
  return &parameters[index];
}

/// Whether the kernel can work on the arrays' own memory.
bool can_borrow(const Kernel& kernel, const Launch& launch, const Arrays& arrays) {
  return kernel.device().info().kind == DeviceKind::Cpu && std::ranges::all_of(arrays, [&](const auto& entry) {
           const Parameter* const parameter = parameter_at(kernel.interface(), launch.arguments, entry.first);
           return parameter && parameter->kind == ParameterKind::Buffer &&
                  (entry.second.is_writable || !parameter->written);
         });
}

Work run_on_arrays(const Kernel& kernel, Launch launch, const Arrays& arrays) {
  const Device device = kernel.device();
  const auto work = [&] {
    // Dropping a buffer of borrowed memory waits, so they must all go here, without the GIL.
    std::vector<Argument> arguments = std::move(launch.arguments);
    for (const auto& [index, array] : arrays) {
      arguments[index] =
          arg(arguments[index].name(), device.wrap(array.dtype.element, array.bytes().data(), array.size()));
    }
    const Ticket ticket = device.run(kernel, launch.grid, Arguments(arguments));
    ticket.wait();
    return Work{ticket, device};
  };
  return blocking_result(device, work);
}

Work run(const Kernel& kernel, const Launch& launch) {
  const Device device = kernel.device();
  return {blocking_result(device, [&] { return device.run(kernel, launch.grid, Arguments(launch.arguments)); }),
          device};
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
  module.def("plain_launch", [](const nb::tuple& positional, const nb::dict& named, bool has_grid) {
    return plain_launch(positional, named, has_grid, nullptr);
  });
}

}  // namespace

PyObject* launch_kernel(PyObject* kernel, PyObject* positional, PyObject* named) {
  return guarded([&]() -> nb::object {
    const auto items = nb::borrow<nb::tuple>(positional);
    const nb::dict keywords = named == nullptr ? nb::dict() : nb::borrow<nb::dict>(named);
    const auto& compiled = nb::cast<const Kernel&>(nb::handle(kernel));
    Arrays arrays;
    std::optional<Launch> launch = plain_launch(items, keywords, true, &arrays);
    if (launch && arrays.empty()) return nb::cast(run(compiled, *launch));
    if (launch && can_borrow(compiled, *launch, arrays))
      return nb::cast(run_on_arrays(compiled, std::move(*launch), arrays));
    return nb::handle(kernel).attr("_convert_and_launch")(items, keywords);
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
}

}  // namespace lanewise::python
