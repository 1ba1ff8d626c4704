#pragma once

#include "devices/cuda/api.hpp"

namespace lanewise::backend::cuda {

/// A device's primary context. The CUDA runtime uses the same one, so pointers from other libraries are valid in it.
class Context {
 public:
  /// Makes the context current. A thread that had another gets it back, since that is its current device elsewhere.
  class Scope {
   public:
    explicit Scope(const Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    ContextHandle previous_ = nullptr;
  };

  explicit Context(int device);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  int device() const { return device_; }

 private:
  int device_;
  ContextHandle handle_ = nullptr;
};

/// Frees one object of a context with `Api::*Destroy`. Its result is of no use: a lost context has nothing to free.
template <typename Handle, auto Destroy>
class Owned {
 public:
  explicit Owned(const Context& context) : context_(context) {}
  ~Owned() {
    if (!handle_ || api().origin.forked()) return;
    const Context::Scope scope(context_);
    (api().*Destroy)(handle_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  /// For the call that creates the object.
  Handle* out() { return &handle_; }
  operator Handle() const { return handle_; }

 private:
  const Context& context_;
  Handle handle_{};
};

std::uint32_t device_attribute(int device, DeviceAttribute attribute);

}  // namespace lanewise::backend::cuda
