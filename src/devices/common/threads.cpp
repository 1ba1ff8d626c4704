#include "devices/common/threads.hpp"

#include <csignal>
#include <cstdint>
#include <cstring>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::backend {
namespace {

/// Beyond the kernel's own frames there are ours, and a signal handler's.
constexpr std::size_t kStackNeeded = abi::kCpuStackBytes + (64 << 10);
/// The C library takes every library's thread-local data out of a thread's stack too.
constexpr std::size_t kStackGiven = 16 * abi::kCpuStackBytes;

struct Stack {
  void* low = nullptr;
  std::size_t size = 0;
};

Stack own_stack() {
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack.low, &stack.size);
    pthread_attr_destroy(&attributes);
  }
  return stack;
}

void* run_body(void* body) {
  pthread_setname_np(pthread_self(), "lanewise");
  (*static_cast<const std::function<void()>*>(body))();
  return nullptr;
}

}  // namespace

pthread_t start_thread(const std::function<void()>& body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackGiven);
  pthread_t thread;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const int error = pthread_create(&thread, &attributes, run_body, const_cast<std::function<void()>*>(&body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    fail(ErrorKind::OutOfMemory, "cannot start a thread: {}; raise the limit on processes or on memory",
         std::strerror(error));
  }
  return thread;
}

bool stack_fits_kernel() {
  thread_local const Stack kStack = own_stack();
  // On a coroutine's stack the frame is outside the thread's, and the room is unknown.
  const std::uintptr_t room =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<std::uintptr_t>(kStack.low);
  return room >= kStackNeeded && room <= kStack.size;
}

}  // namespace lanewise::backend
