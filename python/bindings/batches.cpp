#include <sstream>

#include "launches.hpp"

namespace lanewise::python {
namespace {

Work submit(Batch& batch, Arguments changes) {
  const Device device = batch.device();
  return {blocking_result(device, [&] { return batch.submit(changes); }), device};
}

}  // namespace

void bind_batches(nb::module_& module) {
  static constexpr const char* kKinds[] = {"launch", "copy", "fill", "host", "wait", "signal", "barrier"};
  record<CommandInfo>(module, "Command")
      .def_prop_ro("kind", [](const CommandInfo& command) { return kKinds[static_cast<int>(command.kind)]; })
      .def_ro("label", &CommandInfo::label)
      .def_ro("work_items", &CommandInfo::work_items);
  record<BarrierInfo>(module, "Barrier")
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

}  // namespace lanewise::python
