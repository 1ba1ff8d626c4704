// Ctrl-C. A thread that waits for the CPU device runs kernels itself, which is what makes a small launch cheap, so it
// cannot look for signals. A handler in front of Python's wakes a watcher thread, which cancels the device's work.
//
// The handler stays in place, since two system calls would double the time of a small call. `signal.signal` removes it,
// so the first call after a rest puts it back, and so does the watcher while a call runs.
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "bindings.hpp"

namespace lanewise::python {
namespace {

constexpr Seconds kSpell{0.05};
constexpr Seconds kPause{0.001};

/// Of the main thread's call.
enum class State : std::uint8_t { Idle, Waiting, Cancelling, Left };
std::atomic<State> state = State::Idle;
std::atomic<bool> watcher_is_awake = false;
/// The main thread stays in its call meanwhile, so that it cannot be setting a handler of its own.
std::atomic<bool> watcher_is_arming = false;
sem_t wake_watcher;
bool has_watcher = false;
/// Python runs signal handlers on this thread only.
pthread_t main_thread;

// ---- The handler. A library such as Polars puts its own in front of ours and calls on to it, and then ours goes in
// front again. So that this makes no loop, each handler that is replaced gets its own copy of ours.

constexpr std::size_t kCopies = 8;
std::array<struct sigaction, kCopies> replaced;
std::size_t copies_used = 0;

template <std::size_t kCopy>
void on_interrupt(int signal, siginfo_t* info, void* context) {
  const struct sigaction& next = replaced[kCopy];
  (next.sa_flags & SA_SIGINFO) != 0 ? next.sa_sigaction(signal, info, context) : next.sa_handler(signal);
  State expected = State::Waiting;
  if (state.compare_exchange_strong(expected, State::Cancelling)) sem_post(&wake_watcher);
}

constexpr auto kHandlers = []<std::size_t... kCopy>(std::index_sequence<kCopy...>) {
  return std::array{on_interrupt<kCopy>...};
}(std::make_index_sequence<kCopies>());

void arm() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) return;
  if (std::ranges::find(kHandlers, action.sa_sigaction) != kHandlers.end()) return;
  std::size_t copy = 0;
  while (copy < copies_used && replaced[copy].sa_handler != action.sa_handler) ++copy;
  if (copy == kCopies) return;
  if (copy == copies_used) replaced[copies_used++] = action;
  action.sa_sigaction = kHandlers[copy];
  action.sa_flags |= SA_SIGINFO;
  sigaction(SIGINT, &action, nullptr);
}

// ---- The watcher.

void sleep_for_a_spell() {
  timespec end{};
  clock_gettime(CLOCK_MONOTONIC, &end);
  const std::int64_t nanoseconds = end.tv_nsec + std::chrono::duration_cast<std::chrono::nanoseconds>(kSpell).count();
  end = {end.tv_sec + nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  sem_clockwait(&wake_watcher, CLOCK_MONOTONIC, &end);
}

/// Whether the main thread is in a call.
bool look_at_call() {
  // The call may go on to submit more, such as the launch for which the queue had no room.
  for (; state == State::Cancelling; std::this_thread::sleep_for(kPause)) Device::open(DeviceKind::Cpu).cancel();
  if (state == State::Left) state = State::Idle;
  // A call that starts from here on arms by itself, unless it is seen below.
  watcher_is_arming = true;
  watcher_is_awake = false;
  const State seen = state;
  if (seen != State::Idle) watcher_is_awake = true;
  if (seen == State::Waiting) arm();
  watcher_is_arming = false;
  return seen != State::Idle;
}

void watch() {
  for (;;) {
    if (sem_wait(&wake_watcher) != 0) continue;
    do {
      if (state != State::Cancelling && state != State::Left) sleep_for_a_spell();
    } while (look_at_call());
  }
}

void let_watcher_arm() {
  while (watcher_is_arming) std::this_thread::yield();
}

/// A program with a handler of its own may mean its work to go on.
bool interrupt_raises_here() {
  static PackageMember handler_of("_signal", "getsignal");
  static PackageMember raising("_signal", "default_int_handler");
  return pthread_equal(pthread_self(), main_thread) != 0 && handler_of(SIGINT).is(raising.get());
}

class CancelOnInterrupt {
 public:
  CancelOnInterrupt() {
    if (!has_watcher) {
      sem_init(&wake_watcher, 0, 0);
      std::thread(watch).detach();
      has_watcher = true;
    }
    state = State::Waiting;
    if (watcher_is_awake) return;
    let_watcher_arm();
    if (watcher_is_awake) return;
    arm();
    watcher_is_awake = true;
    sem_post(&wake_watcher);
  }

  ~CancelOnInterrupt() {
    if (State expected = State::Waiting; !state.compare_exchange_strong(expected, State::Idle)) end_cancelling();
    let_watcher_arm();
  }

 private:
  static void end_cancelling() {
    try {
      Device::open(DeviceKind::Cpu).wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // KeyboardInterrupt speaks for all the work that was cut off.
    }
    state = State::Left;
    while (state != State::Idle) std::this_thread::sleep_for(kPause);
  }
};

void check_signals() {
  release_dropped();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void bind_interrupts(nb::module_& /*module*/) {
  main_thread = nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] {
    main_thread = pthread_self();
    has_watcher = watcher_is_awake = watcher_is_arming = false;
    state = State::Idle;
  });
}

void run_interruptibly(const Device& device, const std::function<void()>& work) {
  const bool cancels = device.info().kind == DeviceKind::Cpu && state == State::Idle && interrupt_raises_here();
  try {
    const nb::gil_scoped_release unlocked;
    std::optional<CancelOnInterrupt> watch;
    if (cancels) watch.emplace();
    work();
  } catch (const Error&) {
    check_signals();
    throw;
  }
  check_signals();
}

bool wait_in_spells(std::optional<double> limit, const std::function<bool(Seconds)>& wait_for) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = limit ? Clock::now() : Clock::time_point();
  for (;;) {
    const Seconds left = limit ? Seconds(*limit) - Seconds(Clock::now() - start) : kSpell;
    bool done = false;
    {
      const nb::gil_scoped_release unlocked;
      done = wait_for(std::clamp(left, Seconds(0), kSpell));
    }
    check_signals();
    if (done || (limit && left <= kSpell)) return done;
  }
}

}  // namespace lanewise::python
