#pragma once

#include <pthread.h>

#include <cstddef>
#include <functional>

namespace lanewise::backend {

/// Starts a thread that has room for any kernel on its stack and takes none of the program's signals. `body` must
/// outlive it. Throws `OutOfMemory` if the system refuses.
pthread_t start_thread(const std::function<void()>& body);

/// Whether a kernel fits on what is left of the caller's stack.
bool stack_fits_kernel();

}  // namespace lanewise::backend
