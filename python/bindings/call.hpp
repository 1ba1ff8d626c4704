// What every library call does around the C++ one: it finds the device, and makes results that suit the inputs.
#pragma once

#include "native.hpp"
#include "view.hpp"

namespace lanewise::python {

/// One number for the caller, which stays on the device only in a batch or where the caller gave room for it.
class OneNumber {
 public:
  explicit OneNumber(View room) : room_(std::move(room)) {}
  explicit OneNumber(Element element)
      : room_{.items = Output(element, bits_.data(), element.size <= sizeof bits_ ? 1 : 0)} {}
  OneNumber(const OneNumber&) = delete;

  const Output& items() const { return room_.items; }
  Number value() const { return Number::load(*room_.items.element().scalar, bits_.data()); }
  nb::object result() const;

 private:
  std::array<std::uint64_t, 2> bits_{};
  View room_;
};

/// Give it all the inputs first, then ask for the outputs, and then `run`.
class Call {
 public:
  Call(Given device, Given batch, Given count);

  View input(Given data);
  View optional_input(Given data) { return data.is_none() ? View() : input(data); }
  /// Where the work runs unless a keyword says otherwise.
  void prefer(const Device& device) { device_ = device_.value_or(device); }

  /// A buffer if the data is on a device, and otherwise an array.
  View fresh(Shape shape, const Dtype& dtype);
  /// The caller's own memory. The view's object is the one that the caller gave.
  View output(Given out);
  View output(Given out, Shape shape, const Dtype& dtype) { return out.is_none() ? fresh(shape, dtype) : output(out); }
  OneNumber number(const Dtype& dtype, Given out = {});

  bool has_device() const { return device_.has_value(); }
  Device device() const { return device_ ? *device_ : cpu_device(); }
  bool is_recorded() const { return batch_.has_value(); }
  On on() const { return batch_ ? On(*batch_) : On(device()); }
  const Input& count() const { return count_.items; }
  Options options() const { return {count(), on()}; }

  /// Runs the work without the GIL, and brings results back to outputs that had to be copied.
  template <typename Work>
  void run(const Work& work) {
    run_blocking(device(), work);
    finish();
  }
  /// For the work to call. `to` is fresh.
  void copy(const View& from, const View& to);

 private:
  View operand(Given data);
  void note(const View& view, Given data);
  void finish();

  std::optional<Device> device_;
  std::optional<Batch> batch_;
  View count_;
  bool gives_buffers_ = false;
  bool borrows_tensor_ = false;
  /// Each output that was converted, and what stands in for it.
  std::vector<std::pair<nb::object, nb::object>> stand_ins_;
};

/// For a function whose `**` parameter is `Where` or `Counted`.
template <std::same_as<Given>... Parameters>
void implement(const char* name, nb::object (*function)(Call&, Parameters...)) {
  implement(name, sizeof...(Parameters), [function](const Given* given) {
    const Given* const where = given + sizeof...(Parameters);
    Call call(where[0], where[1], where[2]);
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return function(call, given[kIndex]...);
    }(std::index_sequence_for<Parameters...>());
  });
}

}  // namespace lanewise::python
