// The runtime drops what it holds on its own threads and under its own locks, where taking the GIL could deadlock. So
// dropped objects go on a list, which Python empties.
#include <atomic>
#include <utility>

#include "bindings.hpp"

namespace lanewise::python {
namespace {

struct Dropped {
  PyObject* object;
  Dropped* next = nullptr;
};

// A list without a lock is also safe across a fork.
std::atomic<Dropped*> dropped = nullptr;
std::atomic<bool> running = true;

void drop(Dropped* node) {
  Dropped* first = dropped.load();
  do {
    node->next = first;
  } while (!dropped.compare_exchange_weak(first, node));
  if (first == nullptr && running) Py_AddPendingCall([](void*) { return release_dropped(), 0; }, nullptr);
}

}  // namespace

std::shared_ptr<PyObject> share(nb::handle object) {
  release_dropped();
  return {object.inc_ref().ptr(), [node = new Dropped{object.ptr()}](PyObject*) { drop(node); }};
}

void release_dropped() {
  if (dropped.load(std::memory_order_relaxed) == nullptr) return;
  for (Dropped* node = dropped.exchange(nullptr); node != nullptr;) {
    Py_DECREF(node->object);
    delete std::exchange(node, node->next);
  }
}

bool is_python_running() { return running; }

void bind_objects(nb::module_& /*module*/) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { running = false; }));
}

}  // namespace lanewise::python
