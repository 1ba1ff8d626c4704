// The only file that sees NumPy's C API.
#include "result_memory.hpp"
#include "view.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace lanewise::python {
namespace {

/// Smaller arrays gain nothing from `result_memory`, and would feel the change of allocator.
constexpr std::size_t kLargeBytes = 64 << 10;

PyDataMem_Handler large_results{
    "lanewise",
    1,
    {.malloc = [](void*, std::size_t bytes) { return result_memory::take(bytes); },
     .calloc = [](void*, std::size_t count, std::size_t size) { return std::calloc(count, size); },
     .realloc = [](void*, void* block, std::size_t bytes) { return std::realloc(block, bytes); },
     .free = [](void*, void* block, std::size_t) { result_memory::give_back(block); }}};

nb::object owned(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// An array that is made meanwhile owns its memory as any other does, and frees it through `large_results`.
class UseLargeResults {
 public:
  UseLargeResults() {
    static const nb::handle handler = nb::capsule(&large_results, "mem_handler").release();
    result_memory::limit_for(cpu_device().info().memory_bytes);
    usual_ = owned(PyDataMem_SetHandler(handler.ptr()));
  }
  ~UseLargeResults() { Py_XDECREF(PyDataMem_SetHandler(usual_.ptr())); }

 private:
  nb::object usual_;
};

bool is_native(PyArray_Descr* descriptor) {
  if (PyDataType_ISNUMBER(descriptor)) return PyDataType_ISNOTSWAPPED(descriptor);
  return nb::cast<bool>(nb::handle(reinterpret_cast<PyObject*>(descriptor)).attr("isnative"));
}

/// The package decides, and its answers for plain numbers are kept here.
Dtype dtype_of(PyArray_Descr* descriptor) {
  static PackageMember element_of("lanewise._dtypes", "element_of");
  static std::array<std::optional<Element>, NPY_NTYPES_LEGACY> numbers;
  const nb::object object = nb::borrow(reinterpret_cast<PyObject*>(descriptor));
  if (!PyDataType_ISNUMBER(descriptor) || !is_native(descriptor))
    return {object, nb::cast<Element>(element_of(object))};
  std::optional<Element>& known = numbers[descriptor->type_num];
  if (!known) known = nb::cast<Element>(element_of(object));
  return {object, *known};
}

View view_of(nb::object object) {
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  Dtype dtype = dtype_of(PyArray_DESCR(array));
  const Shape shape(PyArray_DIMS(array), PyArray_NDIM(array));
  const Output items(dtype.element, PyArray_DATA(array), count_items(shape, dtype.element));
  return {std::move(object), std::move(dtype), shape, items, PyArray_ISWRITEABLE(array) != 0};
}

}  // namespace

std::string shape_text(Shape shape) {
  return nb::repr(nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())))).c_str();
}

std::size_t count_items(Shape shape, Element element) {
  std::int64_t count = 1;
  std::int64_t bytes = 0;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count) ||
        __builtin_mul_overflow(count, element.size, &bytes)) {
      throw Error(ErrorKind::Argument, "no buffer or array can have the shape " + shape_text(shape));
    }
  }
  return count;
}

Dtype Dtype::from(nb::handle like) {
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(like.ptr(), &descriptor) == 0) throw nb::python_error();
  const nb::object kept = nb::steal(reinterpret_cast<PyObject*>(descriptor));
  return dtype_of(descriptor);
}

Dtype Dtype::integer(bool is_signed) {
  return from(owned(reinterpret_cast<PyObject*>(PyArray_DescrFromType(is_signed ? NPY_INT64 : NPY_UINT64))));
}

bool is_array(nb::handle object) { return PyArray_CheckExact(object.ptr()); }

bool is_numpy_number(nb::handle object) {
  return PyArray_IsScalar(object.ptr(), Integer) || PyArray_IsScalar(object.ptr(), Floating);
}

std::optional<View> plain_array(nb::handle object) {
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!is_array(object) || !PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO) || !is_native(PyArray_DESCR(array))) {
    return std::nullopt;
  }
  return view_of(nb::borrow(object));
}

View new_array(Shape shape, const Dtype& dtype, Contents contents) {
  std::optional<UseLargeResults> allocator;
  if (count_items(shape, dtype.element) * dtype.element.size >= kLargeBytes && contents == Contents::Any) {
    allocator.emplace();
  }
  auto* const descriptor = reinterpret_cast<PyArray_Descr*>(dtype.object.inc_ref().ptr());
  const auto make = contents == Contents::Zeros ? PyArray_Zeros : PyArray_Empty;
  return view_of(owned(make(static_cast<int>(shape.size()), shape.data(), descriptor, 0)));
}

void bind_arrays(nb::module_& /*module*/) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
}

}  // namespace lanewise::python
