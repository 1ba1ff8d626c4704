#include "devices/cuda/context.hpp"

namespace lanewise::backend::cuda {

// A failure here shows in the call that the scope is for.
Context::Scope::Scope(const Context& context) {
  api().origin.require_unforked();
  api().cuCtxGetCurrent(&previous_);
  if (previous_ == context.handle_) {
    previous_ = nullptr;
  } else {
    api().cuCtxSetCurrent(context.handle_);
  }
}

Context::Scope::~Scope() {
  if (previous_) api().cuCtxSetCurrent(previous_);
}

Context::Context(int device) : device_(device) {
  check(api().cuDevicePrimaryCtxRetain(&handle_, device), "open the device");
}

Context::~Context() {
  if (!api().origin.forked()) api().cuDevicePrimaryCtxRelease(device_);
}

std::uint32_t device_attribute(int device, DeviceAttribute attribute) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, attribute, device), "describe the device");
  return value;
}

}  // namespace lanewise::backend::cuda
