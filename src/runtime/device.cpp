// Finding and opening devices.
#include "lanewise/device.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>

#include "runtime/access.hpp"
#include "runtime/cancel_flag.hpp"
#include "runtime/device_state.hpp"
#include "runtime/memory/transfers.hpp"

namespace lanewise {
namespace {

using detail::DeviceState;

constexpr auto kKindNames = std::to_array<std::string_view>({"cpu", "cuda", "vulkan"});

struct OpenDevices {
  std::mutex mutex;
  detail::Drivers drivers{backend::cpu_driver(), backend::cuda_driver(), backend::vulkan_driver()};
  std::map<std::pair<DeviceKind, std::uint32_t>, DeviceState*> current;
  /// Lost and replaced devices too, since their buffers may still exist.
  std::vector<std::unique_ptr<DeviceState>> all;
  const pid_t process = ::getpid();
  /// Listing Vulkan's devices loads every driver, so the choice is made once.
  std::optional<std::pair<DeviceKind, std::uint32_t>> best;
};

OpenDevices& open_devices() {
  static auto* const kDevices = new OpenDevices;
  return *kDevices;
}

void finish_all_at_exit() {
  OpenDevices& devices = open_devices();
  // The work in a forked copy is its parent's.
  if (devices.process != ::getpid()) return;
  const std::lock_guard lock(devices.mutex);
  for (const auto& [id, state] : devices.current) state->queue.finish_at_exit();
}

DeviceState& open_locked(OpenDevices& devices, DeviceKind kind, std::uint32_t index) {
  const auto found = devices.current.find({kind, index});
  if (found != devices.current.end() && !found->second->queue.is_lost()) return *found->second;
  devices.all.push_back(std::make_unique<DeviceState>(devices.drivers[static_cast<std::size_t>(kind)].open(index)));
  // Handlers run in reverse, so this one comes before those that the driver has just added.
  std::atexit(finish_all_at_exit);
  return *(devices.current[{kind, index}] = devices.all.back().get());
}

std::pair<DeviceKind, std::uint32_t> find_best(const detail::Drivers& drivers) {
  for (const DeviceKind kind : {DeviceKind::Cuda, DeviceKind::Vulkan}) {
    for (const DeviceInfo& info : drivers[static_cast<std::size_t>(kind)].list()) {
      if (info.is_gpu) return {kind, info.index};
    }
  }
  return {DeviceKind::Cpu, 0};
}

}  // namespace

detail::Drivers detail::replace_drivers(const Drivers& drivers) {
  OpenDevices& devices = open_devices();
  const std::lock_guard lock(devices.mutex);
  devices.current.clear();
  devices.best.reset();
  return std::exchange(devices.drivers, drivers);
}

std::shared_ptr<detail::Allocation> DeviceState::pointer_table() {
  const std::uint64_t version = buffers.version();
  if (const std::lock_guard lock(table_mutex_); version == table_version_) return table_;
  const std::vector<abi::LiveBuffer> ranges = buffers.ranges();
  auto table = allocate(*this, Allocation::Kind::Temporary, std::span(ranges).size_bytes(), ranges.data());
  const std::lock_guard lock(table_mutex_);
  table_version_ = version;
  return table_ = std::move(table);
}

std::string_view to_string(DeviceKind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::string device_id(const DeviceInfo& info) { return fmt::format("{}:{}", to_string(info.kind), info.index); }

std::vector<DeviceInfo> Device::list() {
  OpenDevices& devices = open_devices();
  const std::lock_guard lock(devices.mutex);
  std::vector<DeviceInfo> all;
  for (const DeviceKind kind : {DeviceKind::Cuda, DeviceKind::Vulkan, DeviceKind::Cpu}) {
    std::ranges::move(devices.drivers[static_cast<std::size_t>(kind)].list(), std::back_inserter(all));
  }
  return all;
}

Device Device::best() {
  if (const char* id = std::getenv("LANEWISE_DEVICE"); id != nullptr && *id != '\0') {
    try {
      return open(id);
    } catch (const Error& error) {
      fail(error.kind(), "LANEWISE_DEVICE is '{}': {}", id, error.what());
    }
  }
  OpenDevices& devices = open_devices();
  const std::lock_guard lock(devices.mutex);
  if (!devices.best) devices.best = find_best(devices.drivers);
  return Device(&open_locked(devices, devices.best->first, devices.best->second));
}

Device Device::open(std::string_view id) {
  const std::size_t colon = id.find(':');
  const auto* const kind = std::ranges::find(kKindNames, id.substr(0, colon));
  const std::string_view digits = colon == std::string_view::npos ? "0" : id.substr(colon + 1);
  std::uint32_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  if (kind == kKindNames.end() || error != std::errc() || end != digits.end()) {
    fail(ErrorKind::Argument, "'{}' names no device; write cpu, cuda or vulkan, with an optional :INDEX", id);
  }
  return open(static_cast<DeviceKind>(kind - kKindNames.begin()), index);
}

Device Device::open(DeviceKind kind, std::uint32_t index) {
  OpenDevices& devices = open_devices();
  const std::lock_guard lock(devices.mutex);
  return Device(&open_locked(devices, kind, index));
}

const DeviceInfo& Device::info() const { return state_->info; }

MemoryUsage Device::memory_usage() const {
  MemoryUsage usage = state_->buffers.usage();
  usage.reserved_bytes = state_->pool.reserved_bytes();
  return usage;
}

void Device::trim() const {
  state_->pool.trim();
  state_->host_pool.trim();
}

void Device::on_host(const std::vector<AnyBuffer>& buffers, const std::function<void()>& function) const {
  std::vector<detail::Use> uses;
  uses.reserve(buffers.size());
  for (const AnyBuffer& buffer : buffers) uses.push_back(host_use(*state_, buffer));
  state_->queue.call_on_host({uses}, function);
}

void Device::parallel_for(std::size_t count, const backend::RangeBody& body) const {
  if (!state_->backend->parallel_for(count, body)) {
    fail(ErrorKind::Unsupported, "{} cannot run the host's code; use the cpu device for that", id());
  }
}

void Device::wait() const { state_->queue.wait_for_all(backend::Deadline::max()); }

bool Device::wait_for(Seconds limit) const { return state_->queue.wait_for_all(detail::deadline_after(limit)); }

void Device::cancel() const {
  if (info().kind == DeviceKind::Cpu) detail::CancelFlag::raise_all();
  state_->queue.cancel_all();
}

void Device::set_print_sink(std::function<void(std::string_view)> sink) const {
  state_->printer.set_sink(std::move(sink));
}

}  // namespace lanewise
