// DLPack's capsules, in both directions. The structs follow its ABI, version 1 and the one before it.
#include "bindings.hpp"
#include "loan.hpp"

namespace lanewise::python {
namespace {

struct RawTensor {
  void* data;
  std::int32_t device_type, device_index, rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  RawTensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kCopied = 2;

  std::uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  RawTensor tensor;
};

struct Tensor {
  std::uintptr_t address = 0;
  std::pair<int, int> device;
  /// DLPack's type code, and the bits of one item.
  std::pair<int, int> type;
  std::vector<std::int64_t> shape;
  /// In items. Empty where they lie row after row.
  std::vector<std::int64_t> strides;
  bool read_only = false;
  /// Keeps the memory alive.
  nb::object owner;
};

template <typename Managed>
void destroy(void* pointer) noexcept {
  auto* const managed = static_cast<Managed*>(pointer);
  if (managed->deleter) managed->deleter(managed);
}

template <typename Managed>
Tensor take(nb::handle capsule) {
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (!managed) throw nb::python_error();
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  Tensor tensor{.owner = nb::capsule(managed, destroy<Managed>)};
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) throw nb::buffer_error("the tensor is of a DLPack version after 1");
    tensor.read_only = (managed->flags & Versioned::kReadOnly) != 0;
  }
  const RawTensor& raw = managed->tensor;
  if (raw.lanes != 1) throw nb::buffer_error("tensors of vectors are not supported");
  tensor.address = reinterpret_cast<std::uintptr_t>(raw.data) + raw.byte_offset;
  tensor.device = {raw.device_type, raw.device_index};
  tensor.type = {raw.code, raw.bits};
  tensor.shape.assign(raw.shape, raw.shape + raw.rank);
  if (raw.strides) tensor.strides.assign(raw.strides, raw.strides + raw.rank);
  return tensor;
}

/// It holds no Python object, so the consumer may delete it on any thread.
template <typename Managed>
struct Lent : Managed {
  Loan loan;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

template <typename Managed>
nb::object lend(const AnyBuffer& buffer, std::pair<int, int> device, std::pair<int, int> type,
                const std::vector<std::int64_t>& shape, bool copied) {
  std::unique_ptr<Lent<Managed>> lent(
      new Lent<Managed>{{}, Loan(buffer), shape, std::vector<std::int64_t>(shape.size(), 1)});
  for (std::size_t axis = shape.size(); axis-- > 1;) lent->strides[axis - 1] = lent->strides[axis] * shape[axis];
  lent->tensor = {.data = buffer.empty() ? nullptr : reinterpret_cast<void*>(buffer.address()),
                  .device_type = device.first,
                  .device_index = device.second,
                  .rank = static_cast<std::int32_t>(shape.size()),
                  .code = static_cast<std::uint8_t>(type.first),
                  .bits = static_cast<std::uint8_t>(type.second),
                  .lanes = 1,
                  .shape = lent->shape.data(),
                  .strides = lent->strides.data()};
  lent->deleter = [](Managed* self) { delete static_cast<Lent<Managed>*>(self); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    lent->flags = (buffer.is_read_only() ? Versioned::kReadOnly : 0) | (copied ? Versioned::kCopied : 0);
  }
  return nb::steal(PyCapsule_New(static_cast<Managed*>(lent.release()), Managed::kName, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::kName)) destroy<Managed>(PyCapsule_GetPointer(capsule, Managed::kName));
  }));
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_ro("address", &Tensor::address)
      .def_ro("device", &Tensor::device)
      .def_ro("type", &Tensor::type)
      .def_ro("shape", &Tensor::shape)
      .def_ro("strides", &Tensor::strides)
      .def_ro("read_only", &Tensor::read_only);
  module.def("take_tensor", [](nb::handle capsule) {
    return PyCapsule_IsValid(capsule.ptr(), Versioned::kName) ? take<Versioned>(capsule) : take<Unversioned>(capsule);
  });
  module.def("lend_versioned", lend<Versioned>);
  module.def("lend_unversioned", lend<Unversioned>);
}

}  // namespace lanewise::python
