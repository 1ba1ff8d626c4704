// Lets the conformance provider and the corpus runner use Lanewise from one long-lived process.
//
//   wgsl_server DEVICE            answers the requests on standard input
//   wgsl_server DEVICE FILE...    answers each file of recorded requests, into FILE.DEVICE
//
// A message is a count and that many fields; a field is a length and that many bytes. Both numbers are little-endian
// u32, and numbers inside fields are decimal. A request's first field names it. A reply's is "ok", or else the kind of
// an error, followed by its message, line and column.
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/lanewise.hpp"

namespace lanewise {
namespace {

using Fields = std::vector<std::string>;

/// A request that takes longer ends the process, and its client counts a failure.
constexpr unsigned kPatienceSeconds = 240;

std::uint32_t read_length(std::istream& in) {
  std::uint32_t length = 0;
  in.read(reinterpret_cast<char*>(&length), sizeof length);
  return length;
}

void write_length(std::ostream& out, std::uint32_t length) {
  out.write(reinterpret_cast<const char*>(&length), sizeof length);
}

/// Empty at the end of the input.
Fields read_message(std::istream& in) {
  Fields fields(read_length(in));
  for (std::string& field : fields) {
    field.resize(read_length(in));
    in.read(field.data(), std::ssize(field));
  }
  return in ? fields : Fields();
}

void write_message(std::ostream& out, const Fields& fields) {
  write_length(out, fields.size());
  for (const std::string& field : fields) {
    write_length(out, field.size());
    out << field;
  }
  out.flush();
}

Fields decimal(const std::vector<std::uint64_t>& numbers) {
  Fields fields(numbers.size());
  std::ranges::transform(numbers, fields.begin(), [](std::uint64_t number) { return std::to_string(number); });
  return fields;
}

/// A request's fields, taken in order.
class Request {
 public:
  explicit Request(Fields fields) : fields_(std::move(fields)) {}

  bool done() const { return next_ == fields_.size(); }
  std::string text() { return std::move(fields_.at(next_++)); }
  std::uint64_t number() { return std::stoull(text()); }

  /// NAME TEXT PEDANTIC ENTRY (OVERRIDE VALUE)...
  std::pair<Source, CompileOptions> shader() {
    Source source{.name = text()};
    source.text = text();
    CompileOptions options{.pedantic = number() != 0};
    options.entry = text();
    while (!done()) {
      const std::string name = text();
      options.overrides[name] = std::strtod(text().c_str(), nullptr);
    }
    return {std::move(source), std::move(options)};
  }

 private:
  Fields fields_;
  std::size_t next_ = 0;
};

class Server {
 public:
  explicit Server(std::string device) : device_(std::move(device)) {}

  void serve(std::istream& in, std::ostream& out) {
    for (Fields fields; !(fields = read_message(in)).empty(); alarm(0)) {
      alarm(kPatienceSeconds);
      Request request(std::move(fields));
      const Command& command = commands().at(request.text());
      Fields reply = attempt(command, request);
      if (reply.front() != "ok" && !failure_) failure_ = reply;
      if (command.replies) write_message(out, std::exchange(failure_, std::nullopt).value_or(std::move(reply)));
    }
  }

 private:
  struct Command {
    Fields (Server::*run)(Request&);
    /// A failure of a command with no reply takes the place of the next reply.
    bool replies;
  };

  static const std::map<std::string, Command>& commands() {
    static const std::map<std::string, Command> kCommands = {
        {"check", {&Server::check, true}},       {"package", {&Server::package, true}},
        {"pipeline", {&Server::pipeline, true}}, {"read", {&Server::read, true}},
        {"wait", {&Server::wait, true}},         {"buffer", {&Server::buffer, false}},
        {"free", {&Server::free, false}},        {"write", {&Server::write, false}},
        {"copy", {&Server::copy, false}},        {"dispatch", {&Server::dispatch, false}},
        {"reset", {&Server::reset, false}},      {"limits", {&Server::limits, true}},
    };
    return kCommands;
  }

  Fields attempt(const Command& command, Request& request) {
    try {
      Fields reply = (this->*command.run)(request);
      reply.insert(reply.begin(), "ok");
      return reply;
    } catch (const Error& error) {
      const SourceLocation at = error.location().value_or(SourceLocation());
      return {std::string(to_string(error.kind())), error.what(), std::to_string(at.line), std::to_string(at.column)};
    }
  }

  Device device() const { return Device::open(device_); }

  /// BUFFER OFFSET SIZE
  AnyBuffer range(Request& request) {
    const AnyBuffer& whole = buffers_[request.number()];
    const std::uint64_t offset = request.number();
    return whole.view(offset, request.number());
  }

  /// -> INVOCATIONS X Y Z WORKGROUP_BYTES
  Fields limits(Request& /*request*/) {
    const auto most = device().info().limits;
    const Dim3 size = most.max_group_size;
    return decimal({most.max_threads_per_group, size.x, size.y, size.z, most.max_workgroup_bytes});
  }

  /// SHADER -> ENTRY...
  Fields check(Request& request) {
    const auto [source, options] = request.shader();
    return entry_points(source, options);
  }

  /// SHADER -> PTX SPIRV, once it has compiled for the CPU too. Overrides that still lack a value get 1.
  Fields package(Request& request) {
    auto [source, options] = request.shader();
    if (source.text.find("override") != std::string::npos) {
      for (const Override& each : inspect(source, options).overrides) {
        if (!each.has_default) options.overrides.try_emplace(each.name, 1);
      }
    }
    const Package package = Package::compile(source, {"ptx", "spirv", "cpu"}, options);
    return {package.code("ptx"), package.code("spirv")};
  }

  /// PIPELINE SHADER -> X Y Z WORKGROUP_BYTES (GROUP BINDING)...
  Fields pipeline(Request& request) {
    Kernel& kernel = kernels_[request.number()];
    const auto [source, options] = request.shader();
    kernel = device().compile(source, options);
    const KernelInterface& interface = kernel.interface();
    // Only a kernel that lacks an override has no size, and preparing it says which.
    if (!interface.workgroup_size) kernel.prepare();
    const Dim3 size = interface.workgroup_size.value_or(Dim3());
    std::vector<std::uint64_t> numbers = {size.x, size.y, size.z, interface.workgroup_bytes};
    for (const Parameter& each : interface.parameters) numbers.insert(numbers.end(), {each.group, each.binding});
    return decimal(numbers);
  }

  /// RANGE -> BYTES
  Fields read(Request& request) {
    const AnyBuffer from = range(request);
    Fields reply = {std::string(from.size_bytes(), '\0')};
    from.read_bytes(std::as_writable_bytes(std::span(reply.front())));
    return reply;
  }

  Fields wait(Request& /*request*/) {
    device().wait();
    return {};
  }

  /// BUFFER SIZE
  Fields buffer(Request& request) {
    AnyBuffer& created = buffers_[request.number()];
    created = device().zeros({}, request.number());
    return {};
  }

  /// BUFFER
  Fields free(Request& request) {
    buffers_.erase(request.number());
    return {};
  }

  /// RANGE BYTES
  Fields write(Request& request) {
    const AnyBuffer to = range(request);
    const std::string bytes = request.text();
    to.write_bytes(std::as_bytes(std::span(bytes)));
    return {};
  }

  /// FROM_RANGE TO_RANGE
  Fields copy(Request& request) {
    const AnyBuffer from = range(request);
    range(request).copy_from(from);
    return {};
  }

  /// PIPELINE GRID RANGE..., where GRID is "direct" X Y Z or "indirect" RANGE.
  Fields dispatch(Request& request) {
    const Kernel& kernel = kernels_[request.number()];
    const Grid grid = request.text() == "indirect" ? groups(range(request))
                                                   : Grid{{request.number(), request.number(), request.number()}};
    std::vector<Argument> arguments;
    while (!request.done()) arguments.emplace_back(range(request));
    device().run(kernel, grid, Arguments(arguments));
    return {};
  }

  Fields reset(Request& /*request*/) {
    kernels_.clear();
    buffers_.clear();
    failure_.reset();
    return {};
  }

  std::string device_;
  std::map<std::uint64_t, Kernel> kernels_;
  std::map<std::uint64_t, AnyBuffer> buffers_;
  std::optional<Fields> failure_;
};

}  // namespace
}  // namespace lanewise

int main(int count, char** arguments) try {
  if (count < 2) throw std::invalid_argument("usage: wgsl_server DEVICE [FILE...]");
  std::ios::sync_with_stdio(false);
  lanewise::Server server(arguments[1]);
  if (count == 2) server.serve(std::cin, std::cout);
  for (const std::string path : std::span(arguments + 2, count - 2)) {
    std::ifstream in(path, std::ios::binary);
    if (!in) throw std::invalid_argument("cannot read " + path);
    std::ofstream out(path + "." + arguments[1], std::ios::binary);
    server.serve(in, out);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
