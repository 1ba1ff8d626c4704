#include "lanewise/analysis.hpp"

#include <nanobind/stl/array.h>

#include "launches.hpp"

namespace lanewise::python {
namespace {

using namespace analysis;
using namespace nb::literals;

std::array<std::uint32_t, 3> axes(Dim3 extents) { return {extents.x, extents.y, extents.z}; }

/// Runs `work(kernel, grid, arguments)`, which waits. It replays any device's launch on the CPU.
template <typename Work>
auto blocking(const Kernel& kernel, const Launch& launch, const Work& work) {
  return blocking_result(Device::open(DeviceKind::Cpu),
                         [&] { return work(kernel, launch.grid, Arguments(launch.arguments)); });
}

void bind_checker(nb::module_& module) {
  record<Side>(module, "Side", "What one thread did.")
      .def_prop_ro("action", [](const Side& side) { return to_string(side.action); })
      .def_prop_ro("file", [](const Side& side) { return file_name(side.location.file); })
      .def_prop_ro("line", [](const Side& side) { return side.location.line; })
      .def_ro("text", &Side::text)
      .def_prop_ro("group", [](const Side& side) { return axes(side.group); })
      .def_prop_ro("thread", [](const Side& side) { return axes(side.thread); });
  nb::class_<Finding>(module, "Finding")
      .def_prop_ro("kind", [](const Finding& finding) { return to_string(finding.kind); })
      .def_ro("entry", &Finding::entry)
      .def_ro("message", &Finding::message)
      .def_ro("variable", &Finding::variable)
      .def_ro("index", &Finding::index)
      .def_ro("sides", &Finding::sides, nb::rv_policy::copy)
      .def("__repr__", [](const Finding& finding) { return to_string(finding); });
  module.def("check", [](const Kernel& kernel, const Launch& launch) {
    return blocking(kernel, launch, [](auto&&... given) { return check(given...).findings; });
  });
  module.def("check_launches", check_launches, Unlocked());
  module.def("take_findings", [](const Device& device) { return take_findings(device).findings; }, Unlocked());
}

void bind_occupancy(nb::module_& module) {
  record<Multiprocessor>(module, "Multiprocessor", "What one multiprocessor holds. A new one is an H100's.")
      .def(nb::init<>())
      .def_rw("warp_size", &Multiprocessor::warp_size)
      .def_rw("max_warps", &Multiprocessor::max_warps)
      .def_rw("max_groups", &Multiprocessor::max_groups)
      .def_rw("max_threads_per_group", &Multiprocessor::max_threads_per_group)
      .def_rw("registers", &Multiprocessor::registers)
      .def_rw("register_banks", &Multiprocessor::register_banks)
      .def_rw("register_step", &Multiprocessor::register_step)
      .def_rw("workgroup_bytes", &Multiprocessor::workgroup_bytes)
      .def_rw("workgroup_step", &Multiprocessor::workgroup_step)
      .def_rw("reserved_workgroup_bytes", &Multiprocessor::reserved_workgroup_bytes);
  record<Occupancy>(module, "Occupancy")
      .def_ro("groups", &Occupancy::groups)
      .def_ro("warps", &Occupancy::warps)
      .def_ro("fraction", &Occupancy::fraction)
      .def_prop_ro("limit", [](const Occupancy& found) { return to_string(found.limit); })
      .def_ro("best_threads", &Occupancy::best_threads)
      .def_ro("best_fraction", &Occupancy::best_fraction);
  module.def("multiprocessor_of", multiprocessor_of, Unlocked());
  module.def(
      "occupancy",
      [](const Multiprocessor& multiprocessor, std::uint32_t threads, std::uint32_t registers, std::uint64_t bytes) {
        return occupancy(multiprocessor, {threads, registers, bytes});
      },
      "multiprocessor"_a, "threads"_a, "registers"_a = 0, "workgroup_bytes"_a = 0);
}

void bind_models(nb::module_& module) {
  module.def("group_count", group_count, "items"_a, "group_size"_a);
  record<Divergence>(module, "Divergence")
      .def_ro("branches", &Divergence::branches)
      .def_ro("divergent", &Divergence::divergent)
      .def_prop_ro("rate", &Divergence::rate)
      .def_prop_ro("penalty", &Divergence::penalty);
  module.def("divergence", divergence, "predicates"_a, "width"_a = 32);

  record<Ceilings>(module, "Ceilings")
      .def(nb::init<double, double>(), "operations_per_second"_a, "bytes_per_second"_a)
      .def_ro("operations_per_second", &Ceilings::operations_per_second)
      .def_ro("bytes_per_second", &Ceilings::bytes_per_second);
  record<Roofline>(module, "Roofline")
      .def_ro("ridge", &Roofline::ridge)
      .def_ro("attainable", &Roofline::attainable)
      .def_ro("is_memory_bound", &Roofline::is_memory_bound);
  module.def("peak_rate", peak_rate, "units"_a, "lanes_per_unit"_a, "hertz"_a, "operations_per_cycle"_a = 2);
  module.def(
      "ceilings_of",
      [](const Device& device, bool f64) { return ceilings_of(device, f64 ? Scalar::F64 : Scalar::F32); }, Unlocked());
  module.def("roofline", roofline, "ceilings"_a, "intensity"_a);
  module.def(
      "estimated_time",
      [](const Ceilings& ceilings, double operations, double bytes) {
        return estimated_time(ceilings, operations, bytes).count();
      },
      "ceilings"_a, "operations"_a, "bytes"_a);
}

void bind_profiler(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def_ro("seconds", &Profile::seconds, "The median time of one launch on the device's clock.")
      .def_ro("verdict", &Profile::verdict, "What to try, the most promising first.")
      .def(
          "json", [](const Profile& found) { return to_json(found); },
          "Everything, as `lanewise profile --json` prints it.")
      .def("html", to_html)
      .def("__repr__", [](const Profile& found) { return to_string(found); });
  module.def("profile", [](const Kernel& kernel, const Launch& launch) {
    return blocking(kernel, launch, [](auto&&... given) { return profile(given...); });
  });
}

void bind_trace(nb::module_& module) {
  record<TraceEvent>(module, "TraceEvent")
      .def_prop_ro("kind", [](const TraceEvent& event) { return to_string(event.kind); })
      .def_ro("name", &TraceEvent::name)
      .def_ro("device", &TraceEvent::device)
      .def_ro("buffer", &TraceEvent::buffer)
      .def_ro("bytes", &TraceEvent::bytes)
      .def_ro("start", &TraceEvent::start)
      .def_ro("duration", &TraceEvent::duration);
  module.def("set_tracing", set_tracing, "on"_a, Unlocked());
  module.def("trace_events", [] { return trace_events(); }, Unlocked());
  module.def("clear_trace", clear_trace, Unlocked());
  module.def("save_trace", save_trace, Unlocked());
}

}  // namespace

void bind_analysis(nb::module_& module) {
  for (const auto bind : {bind_checker, bind_occupancy, bind_models, bind_profiler, bind_trace}) bind(module);
}

}  // namespace lanewise::python
