// Ctrl-C. A thread that waits for the CPU device runs kernels itself, which is what makes a small launch cheap, so it
// cannot look for signals. While it waits, SIGINT also wakes a thread that cancels the device's work.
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

sem_t wake_canceller;
bool has_canceller = false;
/// Python runs signal handlers on this thread only.
pthread_t main_thread;
struct sigaction pythons_action;
enum class State : std::uint8_t { Idle, Waiting, Cancelling, Left };
std::atomic<State> state = State::Idle;

/// A library such as Polars may have put a handler of its own in front of Python's.
void on_interrupt(int signal, siginfo_t* info, void* context) {
  if (pythons_action.sa_handler == SIG_IGN || pythons_action.sa_handler == SIG_DFL) return;
  if ((pythons_action.sa_flags & SA_SIGINFO) != 0) {
    pythons_action.sa_sigaction(signal, info, context);
  } else {
    pythons_action.sa_handler(signal);
  }
  sem_post(&wake_canceller);
}

void cancel_when_woken() {
  for (;;) {
    State expected = State::Waiting;
    if (sem_wait(&wake_canceller) != 0 || !state.compare_exchange_strong(expected, State::Cancelling)) continue;
    // The call may go on to submit more, such as the launch for which the queue had no room.
    for (; state == State::Cancelling; std::this_thread::sleep_for(kPause)) Device::open(DeviceKind::Cpu).cancel();
    state = State::Idle;
  }
}

/// A program with a handler of its own may mean its work to go on.
bool interrupt_raises_here() {
  static const nb::handle signals = nb::module_::import_("_signal").release();
  static const nb::handle handler_of = nb::object(signals.attr("getsignal")).release();
  static const nb::handle raising = nb::object(signals.attr("default_int_handler")).release();
  return pthread_equal(pthread_self(), main_thread) != 0 && handler_of(SIGINT).is(raising);
}

class CancelOnInterrupt {
 public:
  CancelOnInterrupt() {
    if (!std::exchange(has_canceller, true)) {
      sem_init(&wake_canceller, 0, 0);
      std::thread(cancel_when_woken).detach();
    }
    state = State::Waiting;
    struct sigaction action{};
    action.sa_sigaction = on_interrupt;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGINT, &action, &pythons_action);
  }

  ~CancelOnInterrupt() {
    sigaction(SIGINT, &pythons_action, nullptr);
    State expected = State::Waiting;
    if (state.compare_exchange_strong(expected, State::Idle)) return;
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
    has_canceller = false;
    state = State::Idle;
  });
}

void run_blocking(const Device& device, const std::function<void()>& work) {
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
