#include "devices/cpu/kernel.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"
#include "devices/cpu/memory.hpp"
#include "devices/cpu/processor.hpp"

namespace lanewise::backend::cpu {
namespace {

/// Until a kernel has been timed, two workgroups are worth two threads.
constexpr float kFirstGroupCostNs = 10000;

class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("lanewise-kernel", MFD_CLOEXEC)) { check(descriptor_ >= 0); }
  ~MemoryFile() { close(descriptor_); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      check(written > 0);
      bytes.remove_prefix(written);
    }
  }

  /// `dlopen` answers a path that it has seen with the earlier library, and descriptors are reused. So the path spells
  /// out the file's inode, in parts that lead nowhere.
  std::string unique_path() const {
    struct stat status{};
    check(fstat(descriptor_, &status) == 0);
    std::string path = "/proc/self/fd/";
    for (ino_t bits = status.st_ino; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
    return path + std::to_string(descriptor_);
  }

 private:
  static void check(bool done) {
    if (!done) fail(ErrorKind::OutOfMemory, "cannot put a kernel's code in memory: {}", std::strerror(errno));
  }

  int descriptor_;
};

struct Kernel final : Pipeline {
  ~Kernel() override {
    if (library) dlclose(library);
  }

  void* library = nullptr;
  abi::CpuEntry entry = nullptr;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t scratch_bytes_per_thread = 0;
  mutable UnitCost group_cost = kFirstGroupCostNs;
};

void* thread_scratch(std::uint64_t size) {
  // A thread-local object with a destructor would be gone when a static object's destructor waits for a kernel.
  static const pthread_key_t kKey = [] {
    pthread_key_t key;
    pthread_key_create(&key, [](void* memory) { delete static_cast<Memory*>(memory); });
    return key;
  }();
  auto* scratch = static_cast<Memory*>(pthread_getspecific(kKey));
  if (!scratch || scratch->size < size) {
    delete std::exchange(scratch, allocate_zeros(size).release());
    pthread_setspecific(kKey, scratch);
  }
  return scratch->host;
}

class LaunchTask final : public Task {
 public:
  LaunchTask(const Kernel& kernel, const Launch& launch, bool barrier)
      : Task(kernel.group_cost, barrier),
        kernel_(kernel),
        dynamic_shared_bytes_(launch.dynamic_shared_bytes),
        grid_from_(launch.grid_from ? host_bytes(*launch.grid_from) : nullptr),
        arguments_(launch.arguments.begin(), launch.arguments.end()),
        launch_{arguments_.data(),
                {launch.grid.x, launch.grid.y, launch.grid.z},
                {launch.block.x, launch.block.y, launch.block.z},
                &cancelled_} {}

 private:
  std::uint64_t prepare() override {
    if (grid_from_) std::memcpy(launch_.grid, grid_from_, sizeof launch_.grid);
    const Dim3 grid{launch_.grid[0], launch_.grid[1], launch_.grid[2]};
    return is_runnable(grid) ? grid.volume() : 0;
  }

  void run(std::uint64_t first, std::uint64_t end) override try {
    if (std::atomic_ref(cancelled_).load() == 0) run_groups(kernel_, launch_, dynamic_shared_bytes_, first, end);
  } catch (const std::exception&) {
    report_no_scratch();
    cancel();
  }

  /// An exception would reach whichever thread waits next. The fault record reaches this launch's ticket too.
  void report_no_scratch() const {
    abi::Header header{};
    std::memcpy(&header, arguments_.data(), sizeof header);
    auto& record = *reinterpret_cast<abi::FaultRecord*>(header.fault_record);
    if (std::uint32_t none = 0; std::atomic_ref(record.site).compare_exchange_strong(none, abi::kNoScratchSite)) {
      record.tag = header.tag;
    }
  }

  void cancel() override { std::atomic_ref(cancelled_).store(1); }

  const Kernel& kernel_;
  std::uint32_t dynamic_shared_bytes_;
  const std::byte* grid_from_;
  std::vector<std::byte> arguments_;
  std::uint32_t cancelled_ = 0;
  abi::CpuLaunch launch_;
};

}  // namespace

std::unique_ptr<Pipeline> load_kernel(const Binary& binary) {
  const MemoryFile file;
  file.append(binary.code);
  auto kernel = std::make_unique<Kernel>();
  kernel->library = dlopen(file.unique_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (kernel->library) kernel->entry = reinterpret_cast<abi::CpuEntry>(dlsym(kernel->library, abi::kCpuEntry));
  if (!kernel->entry) fail(ErrorKind::Unsupported, "cannot load a kernel's code: {}", dlerror());
  kernel->scratch_bytes = binary.scratch_bytes;
  kernel->scratch_bytes_per_thread = binary.scratch_bytes_per_thread;
  return kernel;
}

void run_groups(const Pipeline& pipeline, const abi::CpuLaunch& launch, std::uint32_t dynamic_shared_bytes,
                std::uint64_t first, std::uint64_t end) {
  const auto& kernel = static_cast<const Kernel&>(pipeline);
  const Dim3 block{launch.block[0], launch.block[1], launch.block[2]};
  const std::uint64_t scratch_bytes =
      kernel.scratch_bytes + kernel.scratch_bytes_per_thread * round_up(block.volume(), 64) + dynamic_shared_bytes;
  const DefaultFloatMode mode;
  // A kernel with no variables needs only the compiler's margins, and so cannot fail for lack of memory on any thread.
  alignas(64) std::byte margins[(32 << 10) + 64];
  kernel.entry(&launch, first, end, scratch_bytes <= sizeof margins ? margins : thread_scratch(scratch_bytes));
}

std::unique_ptr<Task> launch_task(const Launch& launch, bool barrier) {
  return std::make_unique<LaunchTask>(static_cast<const Kernel&>(*launch.pipeline), launch, barrier);
}

}  // namespace lanewise::backend::cpu
