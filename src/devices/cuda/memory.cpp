#include "devices/cuda/memory.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"

namespace lanewise::backend::cuda {
namespace {

template <typename Handle, auto Free>
struct OwnedMemory final : Memory {
  explicit OwnedMemory(const Context& context) : handle(context) {}

  Owned<Handle, Free> handle;
};

void check_allocation(Result result, std::uint64_t size) {
  // A size that no device could hold is an invalid value to the driver.
  if (result == Result::InvalidValue) result = Result::OutOfMemory;
  if (result != Result::Success) raise(result, fmt::format("allocate {} bytes", size));
}

}  // namespace

std::unique_ptr<Memory> allocate_memory(const Context& context, std::uint64_t size, Placement placement) {
  const Context::Scope scope(context);
  const std::uint64_t bytes = std::max<std::uint64_t>(size, 1);
  if (placement == Placement::Device) {
    auto memory = std::make_unique<OwnedMemory<std::uint64_t, &Api::cuMemFree>>(context);
    check_allocation(api().cuMemAlloc(memory->handle.out(), bytes), size);
    memory->address = memory->handle;
    memory->size = size;
    return memory;
  }
  auto memory = std::make_unique<OwnedMemory<void*, &Api::cuMemFreeHost>>(context);
  check_allocation(api().cuMemHostAlloc(memory->handle.out(), bytes, kHostAllocDeviceMap), size);
  // With unified addressing, which every 64-bit process has, the device uses the host's pointer.
  void* const host = memory->handle;
  memory->host = static_cast<std::byte*>(host);
  memory->address = reinterpret_cast<std::uintptr_t>(memory->host);
  memory->size = size;
  return memory;
}

std::unique_ptr<Memory> borrow_memory(const Context& context, void* pointer, std::uint64_t size) {
  auto memory = std::make_unique<Memory>();
  memory->address = reinterpret_cast<std::uintptr_t>(pointer);
  memory->size = size;
  if (size == 0) return memory;

  const Context::Scope scope(context);
  const auto query = [&](auto value, PointerAttribute attribute) {
    const Result result = api().cuPointerGetAttribute(&value, attribute, memory->address);
    if (result == Result::InvalidValue) {
      fail(ErrorKind::Argument, "{} is not a CUDA pointer; upload host memory instead of wrapping it", pointer);
    }
    check(result, "look up a pointer");
    return value;
  };
  if (const int owner = query(0, PointerAttribute::DeviceOrdinal); owner != context.device()) {
    fail(ErrorKind::WrongDevice, "{} points into cuda:{}, not cuda:{}", pointer, owner, context.device());
  }
  const std::uint64_t room = query(std::uint64_t{}, PointerAttribute::RangeStart) +
                             query(std::size_t{}, PointerAttribute::RangeSize) - memory->address;
  if (size > room) {
    fail(ErrorKind::Argument, "cannot wrap {} bytes at {}: its allocation ends after {}", size, pointer, room);
  }
  return memory;
}

}  // namespace lanewise::backend::cuda
