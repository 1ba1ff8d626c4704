#include "compiler/targets/simd/native/link.hpp"

#include <fcntl.h>
#include <lld/Common/CommonLinkerContext.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <future>
#include <mutex>

#include "compiler/targets/simd/native/native.hpp"
#include "core/diagnostics.hpp"

LLD_HAS_DRIVER(elf)

namespace lanewise::compiler::simd {
namespace {

void check(bool done) {
  if (!done) fail(ErrorKind::OutOfMemory, "cannot link a kernel's code: {}", std::strerror(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) { check(number >= 0); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int number() const { return number_; }
  std::string path() const { return fmt::format("/proc/self/fd/{}", number_); }

 private:
  int number_;
};

/// Reads until `done` is signalled. The pipe's end of file would never come if the process forked meanwhile.
std::string drain(const Descriptor& pipe, const Descriptor& done) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  for (;;) {
    std::array<pollfd, 2> events{{{done.number(), POLLIN}, {pipe.number(), POLLIN}}};
    if (poll(events.data(), events.size(), -1) <= 0) continue;
    if (events[1].revents == 0) return bytes;
    const ssize_t count = read(pipe.number(), buffer.data(), buffer.size());
    if (count > 0) bytes.append(buffer.data(), count);
  }
}

}  // namespace

std::string run_linker(lld::Driver driver, std::vector<const char*> arguments, std::string_view object) {
  const Descriptor input(memfd_create("lanewise", MFD_CLOEXEC));
  check(write(input.number(), object.data(), object.size()) == static_cast<ssize_t>(object.size()));
  // LLD would replace a plain file by a new one in the same folder, but it writes into a pipe.
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC) == 0);
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const Descriptor done(eventfd(0, EFD_CLOEXEC));
  const std::string from = input.path();
  const std::string to = writer.path();
  arguments.insert(arguments.end(), {"--threads=1", "-o", to.c_str(), from.c_str()});
  std::string messages;
  llvm::raw_string_ostream stream(messages);

  // LLD keeps its state in globals.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::future<std::string> output = std::async(std::launch::async, [&] { return drain(reader, done); });
  const bool linked = driver(arguments, stream, stream, false, false);
  lld::CommonLinkerContext::destroy();
  eventfd_write(done.number(), 1);
  if (!linked) internal_error("linking a kernel: " + messages);
  return output.get();
}

std::string link_shared_object(std::string_view object) {
  return run_linker(lld::elf::link,
                    {"ld.lld", "-shared", "--no-undefined", "--hash-style=gnu", "-z", "norelro", "-z", "noexecstack"},
                    object);
}

}  // namespace lanewise::compiler::simd
