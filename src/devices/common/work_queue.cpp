#include "devices/common/work_queue.hpp"

#include <algorithm>
#include <utility>

#include "core/diagnostics.hpp"
#include "devices/common/registry.hpp"
#include "devices/common/threads.hpp"

namespace lanewise::backend {
namespace {

using namespace std::chrono_literals;

constexpr auto kWorkerSpin = 100us;
constexpr auto kLeaderSpin = 200us;
constexpr auto kFollowerSpin = 20us;
constexpr auto kTick = 250us;
/// A tick takes a core from a kernel, so ticks are rarer while one runs.
constexpr auto kBusyTick = 1ms;
constexpr int kIdleTicks = 200;

constexpr float kWorthSharingNs = 8000;
constexpr float kSmallestChunkNs = 2000;
/// Each chunk is this many times smaller than a thread's share of what is left, so uneven units even out.
constexpr std::uint64_t kChunksPerShare = 4;
/// Each worker that finds work left wakes this many more, which spreads the system calls.
constexpr int kWakeFanOut = 4;
constexpr std::size_t kLookAhead = 16;
constexpr std::size_t kMaxQueued = 1 << 14;

float nanoseconds_since(Deadline start) {
  return std::chrono::duration<float, std::nano>(Clock::now() - start).count();
}

Registry<WorkQueue>& registry() { return Registry<WorkQueue>::get(); }

}  // namespace

WorkQueue::WorkQueue(std::uint32_t threads) : thread_count_(threads) {
  static std::once_flag once;
  std::call_once(once, watch_forks);
  registry().add(this);
}

WorkQueue::~WorkQueue() {
  registry().remove(this);
  {
    const Lock lock(mutex_);
    stopping_ = true;
    for (const auto& task : tasks_) task->cancel();
  }
  workers_.notify();
  standby_.notify();
  for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
}

Serial WorkQueue::submit(std::span<std::unique_ptr<Task>> tasks) {
  Lock lock(mutex_);
  if (tasks_.size() > kMaxQueued) {
    const Serial half = tasks_[tasks_.size() / 2]->serial_;
    lock.unlock();
    wait(half);
    lock.lock();
  }
  start_threads();
  // Room for all of them first, so that a failure leaves no part of a submission.
  const std::size_t first = tasks_.size();
  tasks_.resize(first + tasks.size());
  const Serial serial = ++submitted_;
  for (const auto& task : tasks) task->serial_ = serial;
  std::ranges::move(tasks, tasks_.begin() + static_cast<std::ptrdiff_t>(first));
  if (tasks_.empty()) completed_ = serial;
  const bool share = worth_sharing(1);
  const bool rouse_standby = !std::exchange(standby_ticks_, true);
  if (share && has_leader_) leader_.notify();
  lock.unlock();
  if (share) workers_.notify(kWakeFanOut);
  if (rouse_standby) standby_.notify();
  return serial;
}

bool WorkQueue::wait(Serial serial, Deadline deadline) {
  if (completed_ >= serial && !has_failure_) return true;
  Lock lock(mutex_);
  while (completed_ < serial) {
    start_threads();
    // A thread inside a kernel cannot keep a deadline.
    if (!has_leader_ && deadline == Deadline::max() && stack_fits_kernel()) {
      lead(lock, serial);
      continue;
    }
    if (!has_leader_) standby_.notify();
    if (Clock::now() >= deadline) return false;
    follow(lock, serial, deadline);
  }
  if (has_failure_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
  return true;
}

bool WorkQueue::cancel(Serial serial) {
  const Lock lock(mutex_);
  const auto tasks = std::ranges::equal_range(tasks_, serial, {}, [](const auto& task) { return task->serial_; });
  for (const auto& task : tasks) task->cancel();
  return !tasks.empty();
}

void WorkQueue::start_threads() {
  if (lost_in_fork_) {
    fail(ErrorKind::DeviceLost, "the process forked while the device was busy; wait for its work before forking");
  }
  if (!threads_.empty()) return;
  threads_.reserve(thread_count_);
  threads_.push_back(start_thread(standby_body_));
  try {
    while (threads_.size() < thread_count_) threads_.push_back(start_thread(worker_body_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a container may allow fewer threads than cores.
  }
}

/// Holds only if every task before `index` may start too.
bool WorkQueue::may_start(std::size_t index) {
  if (index >= tasks_.size()) return false;
  Task& task = *tasks_[index];
  if (task.barrier_ && index != 0) return false;
  if (!std::exchange(task.prepared_, true)) {
    task.units_ = task.prepare();
    // The cost is a guess. However small it is, chunks must stay small enough to share.
    const auto by_cost = static_cast<std::uint64_t>(kSmallestChunkNs / std::max(task.cost_.load(), 0.1F));
    task.smallest_chunk_ = std::max<std::uint64_t>(std::min(by_cost, task.units_ / kChunksPerShare / thread_count_), 1);
  }
  return true;
}

Task* WorkQueue::next_task() {
  while (may_start(cursor_)) {
    Task& task = *tasks_[cursor_];
    if (task.claimed_ < task.units_) return &task;
    ++cursor_;
    retire();
  }
  return nullptr;
}

void WorkQueue::retire() {
  if (cursor_ == 0 || tasks_.front()->runners_ != 0) return;
  do {
    tasks_.pop_front();
  } while (--cursor_ != 0 && tasks_.front()->runners_ == 0);
  completed_ = tasks_.empty() ? submitted_.load() : tasks_.front()->serial_ - 1;
  leader_.notify();
  if (completed_ >= awaited_) {
    awaited_ = kAll;
    followers_.notify();
  }
}

/// Whether to call workers for what could start now, given that the caller will take `kept_units` itself.
bool WorkQueue::worth_sharing(std::uint64_t kept_units) {
  float time = 0;
  std::uint64_t units = 0;
  for (std::size_t index = cursor_; index < cursor_ + kLookAhead && may_start(index); ++index) {
    const Task& task = *tasks_[index];
    const std::uint64_t left = task.units_ - task.claimed_;
    units += left;
    time += static_cast<float>(left) * task.cost_;
    if (time >= kWorthSharingNs && units > kept_units) return true;
  }
  return false;
}

WorkQueue::Chunk WorkQueue::claim(Task& task) const {
  Chunk chunk{task.claimed_};
  do {
    const std::uint64_t left = task.units_ - chunk.first;
    if (left == 0) return {};
    chunk.end = chunk.first + std::min(left, std::max(task.smallest_chunk_, left / (kChunksPerShare * thread_count_)));
  } while (!task.claimed_.compare_exchange_weak(chunk.first, chunk.end));
  return chunk;
}

/// Takes part in one task of a submission up to `limit`. False if there is none.
bool WorkQueue::run_next(Lock& lock, Serial limit) {
  Task* task = next_task();
  if (!task || task->serial_ > limit) return false;
  const Chunk chunk = claim(*task);
  ++task->runners_;
  const bool share = worth_sharing(0);
  lock.unlock();
  if (share) workers_.notify(kWakeFanOut);
  std::exception_ptr failure;
  try {
    if (chunk) run_chunks(*task, chunk);
  } catch (...) {
    failure = std::current_exception();
    task->claimed_ = task->units_;
  }
  lock.lock();
  if (failure) {
    failure_ = failure;
    has_failure_ = true;
  }
  --task->runners_;
  retire();
  next_task();
  return true;
}

void WorkQueue::run_chunks(Task& task, Chunk chunk) {
  const Deadline start = Clock::now();
  task.run(chunk.first, chunk.end);
  auto units = static_cast<float>(chunk.end - chunk.first);
  const auto left = static_cast<float>(task.units_ - chunk.end);
  // The same kernel may be quick with some arguments and slow with others.
  if (left != 0 && left * task.cost_ < kWorthSharingNs && nanoseconds_since(start) > kWorthSharingNs / 2) {
    task.cost_ = nanoseconds_since(start) / units;
    workers_.notify(kWakeFanOut);
  }
  while ((chunk = claim(task))) {
    task.run(chunk.first, chunk.end);
    units += static_cast<float>(chunk.end - chunk.first);
  }
  task.cost_.store(nanoseconds_since(start) / units, std::memory_order_relaxed);
}

void WorkQueue::lead(Lock& lock, Serial serial) {
  has_leader_ = true;
  const auto finished = [&] { return tasks_.empty() || completed_ >= serial; };
  while (!finished()) {
    if (run_next(lock, serial) || finished()) continue;
    const std::uint32_t seen = leader_.epoch();
    lock.unlock();
    leader_.await(seen, kLeaderSpin);
    lock.lock();
  }
  has_leader_ = false;
  if (std::exchange(awaited_, kAll) != kAll) followers_.notify();
}

void WorkQueue::follow(Lock& lock, Serial serial, Deadline deadline) {
  awaited_ = std::min(awaited_, serial);
  const std::uint32_t seen = followers_.epoch();
  lock.unlock();
  followers_.await(seen, kFollowerSpin, deadline);
  lock.lock();
}

void WorkQueue::work() {
  Lock lock(mutex_);
  while (!stopping_) {
    if (run_next(lock, kAll)) continue;
    const std::uint32_t seen = workers_.epoch();
    lock.unlock();
    workers_.await(seen, kWorkerSpin);
    lock.lock();
  }
}

void WorkQueue::stand_by() {
  Lock lock(mutex_);
  Serial last_seen = 0;
  for (int idle_ticks = 0; !stopping_;) {
    idle_ticks = std::exchange(last_seen, submitted_) == submitted_ && tasks_.empty() ? idle_ticks + 1 : 0;
    const bool ticks = standby_ticks_ = idle_ticks < kIdleTicks;
    const Deadline next = ticks ? Clock::now() + (has_leader_ ? kBusyTick : kTick) : Deadline::max();
    const std::uint32_t seen = standby_.epoch();
    lock.unlock();
    standby_.await(seen, 0us, next);
    lock.lock();
    // Just after a submission its thread is probably on the way to `wait`, and gets one tick to arrive.
    if (!ticks) continue;
    if (!has_leader_) {
      lead(lock, kAll);
    } else if (next_task()) {
      workers_.notify(kWakeFanOut);
    }
  }
}

/// A child process has none of the threads. Holding every lock across the fork leaves it a consistent queue.
void WorkQueue::watch_forks() {
  pthread_atfork(
      [] {
        registry().mutex.lock();
        for (WorkQueue* queue : registry().members) queue->mutex_.lock();
      },
      [] {
        for (WorkQueue* queue : registry().members) queue->mutex_.unlock();
        registry().mutex.unlock();
      },
      [] {
        for (WorkQueue* queue : registry().members) queue->recover_from_fork();
        registry().mutex.unlock();
      });
}

void WorkQueue::recover_from_fork() {
  lost_in_fork_ |= std::ranges::any_of(tasks_, [](const auto& task) { return task->runners_ != 0; });
  threads_.clear();
  has_leader_ = false;
  mutex_.unlock();
}

}  // namespace lanewise::backend
