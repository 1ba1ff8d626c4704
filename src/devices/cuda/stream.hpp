#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "core/backend.hpp"
#include "devices/cuda/calls.hpp"

namespace lanewise::backend::cuda {

/// A device's one stream, and how far it has come.
///
/// The device reports progress by storing a serial in pinned memory. A submission gets that mark only when another
/// follows it without joining it; until then an idle stream says the same.
class Stream {
 public:
  explicit Stream(const Context& context);

  const Context& context() const { return context_; }
  const Movers& movers() const { return movers_; }

  Serial submit(std::span<const Command> commands, bool joins);
  Serial submit(ExecutableHandle graph);

  /// Makes `other` wait for what has been submitted.
  void hand_to(StreamHandle other);

  void start_timer();
  double stop_timer();

  Serial submitted() const { return submitted_; }
  Serial completed();
  bool wait(Serial serial, Deadline deadline);

 private:
  void mark_last();
  void enqueue(const Command& command);
  Serial read_mark();
  Serial ask_driver();

  const Context& context_;
  const Movers movers_;
  Owned<StreamHandle, &Api::cuStreamDestroy> handle_;
  Owned<EventHandle, &Api::cuEventDestroy> start_;
  Owned<EventHandle, &Api::cuEventDestroy> stop_;
  Owned<EventHandle, &Api::cuEventDestroy> handover_;
  /// The low 32 bits of a serial.
  std::unique_ptr<Memory> mark_;
  std::atomic<Serial> submitted_ = 0;
  std::atomic<Serial> marked_ = 0;
  std::atomic<Serial> completed_ = 0;
};

}  // namespace lanewise::backend::cuda
