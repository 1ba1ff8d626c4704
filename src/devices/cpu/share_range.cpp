#include "devices/cpu/share_range.hpp"

#include <exception>

namespace lanewise::backend::cpu {
namespace {

/// The body is not known from earlier calls, so even one index is taken to be worth a thread.
constexpr float kIndexCostNs = 10000;

thread_local bool inside_body = false;

/// What outlives the task. The queue would hand an exception to any thread that waits, so it is kept here.
struct Call {
  const RangeBody& body;
  UnitCost cost = kIndexCostNs;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
};

class BodyTask final : public Task {
 public:
  BodyTask(Call& call, std::size_t count) : Task(call.cost, false), call_(call), count_(count) {}

 private:
  std::uint64_t prepare() override { return count_; }

  void run(std::uint64_t first, std::uint64_t end) override {
    if (call_.has_failed) return;
    inside_body = true;
    try {
      call_.body(first, end);
    } catch (...) {
      if (!call_.has_failed.exchange(true)) call_.failure = std::current_exception();
    }
    inside_body = false;
  }

  Call& call_;
  std::size_t count_;
};

}  // namespace

void share_range(WorkQueue& queue, std::size_t count, const RangeBody& body) {
  if (count == 0) return;
  // A body that waited for the queue would wait for itself.
  if (count == 1 || inside_body) return body(0, count);
  Call call{body};
  queue.wait(queue.submit(std::make_unique<BodyTask>(call, count)));
  if (call.failure) std::rethrow_exception(call.failure);
}

}  // namespace lanewise::backend::cpu
