// The linker sends this program's own requests here, and leaves those of drivers and the compiler alone.
#include "runtime/fakes/shortage.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <new>
#include <utility>

#include "lanewise/error.hpp"

namespace {

std::atomic<bool> is_short = false;
std::atomic<long> left = 0;
std::atomic<long> refusals = 0;

bool is_refused() {
  if (!is_short) return false;
  const long position = --left;
  if (position >= 0 || position < -refusals) return false;
  errno = ENOMEM;
  return true;
}

/// Of a long run of equal requests, such as those for the pieces of a slab, the first few stand for the rest.
bool is_refused(std::size_t size) {
  thread_local std::size_t last = 0;
  thread_local int repeats = 0;
  repeats = std::exchange(last, size) == size ? repeats + 1 : 0;
  return repeats < 3 && is_refused();
}

}  // namespace

#define LANEWISE_WRAP(name, Result, parameters, arguments, refuses, refusal) \
  extern "C" Result __real_##name parameters;                                \
  extern "C" Result __wrap_##name parameters { return (refuses) ? (refusal) : __real_##name arguments; }

// clang-format off
LANEWISE_WRAP(_Znwm, void*, (std::size_t size), (size), is_refused(size), throw std::bad_alloc())
LANEWISE_WRAP(_ZnwmSt11align_val_t, void*, (std::size_t size, std::align_val_t to), (size, to), is_refused(),
              throw std::bad_alloc())
LANEWISE_WRAP(calloc, void*, (std::size_t count, std::size_t size), (count, size), is_refused(), nullptr)
LANEWISE_WRAP(mmap, void*, (void* at, std::size_t size, int access, int flags, int file, off_t offset),
              (at, size, access, flags, file, offset), is_refused(), MAP_FAILED)
LANEWISE_WRAP(memfd_create, int, (const char* name, unsigned flags), (name, flags), is_refused(), -1)
LANEWISE_WRAP(pthread_create, int, (pthread_t* thread, pthread_attr_t* how, void* (*body)(void*), void* with),
              (thread, how, body, with), is_refused(), EAGAIN)
// clang-format on

namespace lanewise::test {

Shortage::Shortage(long granted, long refused) {
  left = granted;
  refusals = refused;
  is_short = true;
}

Shortage::~Shortage() { is_short = false; }

bool Shortage::has_struck() const { return left < 0; }

void sweep_shortages(const std::function<void()>& work, const std::function<void()>& check) {
  // A run of refusals also strikes the code that deals with the first.
  for (const long refused : {1, 4}) {
    bool has_struck = true;
    for (long granted = 0; has_struck && !testing::Test::HasFailure(); ++granted) {
      SCOPED_TRACE(testing::Message() << refused << " requests refused after " << granted);
      try {
        const Shortage shortage(granted, refused);
        work();
        has_struck = shortage.has_struck();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): this is one of the two right ways to fail.
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::OutOfMemory) << error.what();
      }
      ASSERT_TRUE(has_struck || granted != 0) << "the work asks for nothing";
      check();
    }
  }
}

}  // namespace lanewise::test
