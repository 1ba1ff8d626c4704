#include "devices/cuda/stream.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "devices/common/commands.hpp"
#include "devices/common/signal.hpp"
#include "devices/cuda/memory.hpp"

namespace lanewise::backend::cuda {
namespace {

using namespace std::chrono_literals;

constexpr auto kSpin = 100us;
/// The shortest sleep takes some 60 microseconds, which is under a percent only of longer waits.
constexpr auto kYield = 10ms;
constexpr Clock::duration kLongestNap = 1ms;
constexpr int kWaitPerNap = 256;

}  // namespace

Stream::Stream(const Context& context)
    : context_(context),
      movers_(context),
      handle_(context),
      start_(context),
      stop_(context),
      handover_(context),
      mark_(allocate_memory(context, sizeof(std::uint32_t), Placement::Host)) {
  const Context::Scope scope(context);
  std::memset(mark_->host, 0, mark_->size);
  // With no flags the stream keeps order with the default stream, where other libraries fill what we wrap.
  check(api().cuStreamCreate(handle_.out(), 0), "create a stream");
  for (auto* event : {&start_, &stop_, &handover_}) check(api().cuEventCreate(event->out(), 0), "create an event");
}

Serial Stream::submit(std::span<const Command> commands, bool joins) {
  const Context::Scope scope(context_);
  const Serial serial = submitted_ + 1;
  if (is_brief(commands)) {
    Call call(movers_, commands.front());
    const bool announces = call.announce(mark_->address, serial);
    if (!announces && !joins) mark_last();
    call.launch(handle_);
    if (announces) marked_ = serial;
  } else {
    if (!joins) mark_last();
    for (const Command& command : commands) enqueue(command);
  }
  return submitted_ = serial;
}

Serial Stream::submit(ExecutableHandle graph) {
  const Context::Scope scope(context_);
  mark_last();
  check(api().cuGraphLaunch(graph, handle_), "replay a batch");
  return ++submitted_;
}

void Stream::enqueue(const Command& command) {
  const auto* copy = std::get_if<Copy>(&command.work);
  if (copy && copy->to.size > kBriefBytes) {
    check(api().cuMemcpyAsync(address_of(copy->to), address_of(copy->from), copy->to.size, handle_), "copy memory");
  } else {
    Call(movers_, command).launch(handle_);
  }
}

void Stream::mark_last() {
  const Serial last = submitted_;
  // Even when its end is known, a mark is due before the low bits stop telling which serial is meant.
  if (marked_ >= last || (completed_ >= last && last - marked_ < INT32_MAX / 2)) return;
  check(api().cuStreamWriteValue32(handle_, mark_->address, last, 0), "mark its progress");
  marked_ = last;
}

void Stream::hand_to(StreamHandle other) {
  const Context::Scope scope(context_);
  check(api().cuEventRecord(handover_, handle_), "mark its progress");
  check(api().cuStreamWaitEvent(other, handover_, 0), "make another stream wait");
}

void Stream::start_timer() {
  const Context::Scope scope(context_);
  mark_last();
  check(api().cuEventRecord(start_, handle_), "start a timer");
}

double Stream::stop_timer() {
  const Context::Scope scope(context_);
  check(api().cuEventRecord(stop_, handle_), "stop a timer");
  wait(++submitted_, Deadline::max());
  float milliseconds = 0;
  check(api().cuEventElapsedTime(&milliseconds, start_, stop_), "read a timer");
  return milliseconds * 1e-3;
}

Serial Stream::completed() {
  api().origin.require_unforked();
  const Serial known = read_mark();
  return known >= submitted_ ? known : ask_driver();
}

bool Stream::wait(Serial serial, Deadline deadline) {
  if (completed_ >= serial) return true;
  api().origin.require_unforked();
  const Deadline start = Clock::now();
  const auto done = [&] { return read_mark() >= serial || (marked_ < serial && ask_driver() >= serial); };
  if (spin_until(std::min(start + kSpin, deadline), done)) return true;
  // A kernel that crashed leaves no mark, so from here on the driver is asked too.
  while (completed() < serial) {
    const Deadline now = Clock::now();
    if (now >= deadline) return false;
    if (now - start < kYield) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min({(now - start) / kWaitPerNap, kLongestNap, deadline - now}));
    }
  }
  return true;
}

Serial Stream::read_mark() {
  const std::uint32_t low = std::atomic_ref(*reinterpret_cast<std::uint32_t*>(mark_->host)).load();
  const Serial known = completed_;
  const auto ahead = static_cast<std::int32_t>(low - known);
  return ahead > 0 ? raise_to(completed_, known + ahead) : known;
}

Serial Stream::ask_driver() {
  const Serial last = submitted_;
  const Context::Scope scope(context_);
  const Result result = api().cuStreamQuery(handle_);
  if (result == Result::NotReady) return completed_;
  // As the process exits, the driver may be gone before the objects that wait for it.
  if (result != Result::Deinitialized) check(result, "finish its work");
  return raise_to(completed_, last);
}

}  // namespace lanewise::backend::cuda
