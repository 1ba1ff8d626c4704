#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "core/abi.hpp"
#include "runtime/memory/pool.hpp"

namespace lanewise::detail {

/// A device's print buffer. It is read and emptied whenever no work that prints is running.
class Printer {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Printer(Pool& host_pool) : host_pool_(host_pool) {}

  abi::BufferSlot slot();
  /// Before work that prints is issued.
  void started();
  /// Once it has ended. `work` keeps its variants, and so their formats, alive; it is null if it was never issued.
  void ended(const std::shared_ptr<const void>& work);
  /// Reads what ended work has printed, unless other work that prints is running.
  void collect();

  /// Hands the text that has been read to the sink. The caller holds no lock, since a sink may use the device.
  void flush();
  void set_sink(Sink sink);

 private:
  std::string format_records() const;

  Pool& host_pool_;
  std::once_flag allocated_;
  std::shared_ptr<Block> buffer_;

  std::mutex mutex_;
  std::size_t running_ = 0;
  std::set<std::shared_ptr<const void>> authors_;
  std::atomic<bool> has_authors_ = false;
  std::string text_;
  std::atomic<bool> has_text_ = false;

  /// Held while the sink runs, so that text arrives in order and from one thread at a time.
  std::recursive_mutex sink_mutex_;
  std::shared_ptr<Sink> sink_;
};

}  // namespace lanewise::detail
