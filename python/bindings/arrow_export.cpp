// A buffer on the CPU as an Arrow array, in the capsules of Arrow's Python protocol.
#include "bindings.hpp"
#include "loan.hpp"

namespace lanewise::python {
namespace {

/// It holds no Python object, so the consumer may release it on any thread.
struct Lent {
  Loan loan;
  /// The validity bits, of which there are none, and the values.
  std::array<const void*, 2> addresses;
};

/// A consumer moves the struct out and marks it released, so the two are freed apart.
template <typename Struct>
nb::capsule capsule_of(const Struct& contents, const char* name) {
  return {new Struct(contents), name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            if (held->release) held->release(held.get());
          }};
}

template <typename Owned, typename Struct>
void release(Struct* exported) {
  delete static_cast<Owned*>(exported->private_data);
  exported->release = nullptr;
}

nb::tuple lend_to_arrow(const AnyBuffer& buffer, std::string_view format) {
  const auto* const values = reinterpret_cast<const void*>(buffer.address());
  auto* const text = new std::string(format);
  const ArrowSchema schema{.format = text->c_str(), .name = "", .release = release<std::string>, .private_data = text};
  auto* const lent = new Lent{Loan(buffer), {nullptr, values}};
  const ArrowArray array{.length = static_cast<std::int64_t>(buffer.size()),
                         .n_buffers = 2,
                         .buffers = lent->addresses.data(),
                         .release = release<Lent>,
                         .private_data = lent};
  return nb::make_tuple(capsule_of(schema, "arrow_schema"), capsule_of(array, "arrow_array"));
}

}  // namespace

void bind_arrow_export(nb::module_& module) { module.def("lend_to_arrow", lend_to_arrow); }

}  // namespace lanewise::python
