#include "cli/launch.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "cli/errors.hpp"
#include "cli/extension.hpp"
#include "cli/numbers.hpp"
#include "cli/transfer.hpp"

namespace lanewise::cli {
namespace {

Device open_device(const std::string& id) {
  try {
    return id.empty() ? Device::best() : Device::open(id);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Argument) throw UsageError(error.what());
    throw;
  }
}

Kernel load_kernel(const Device& device, const Options& options) {
  const CompileOptions& compile = options.compile;
  if (!compile.defines.empty() || !compile.include_dirs.empty() || compile.faults != Faults::Default ||
      compile.strict_float || compile.pedantic) {
    throw UsageError(
        "a .lwk file is compiled already: give -D, -I, --faults, --strict-float and --pedantic to compile");
  }
  return device.load(Package::read(options.file), compile.entry);
}

Grid grid_for(const KernelInterface& interface, const Options& options) {
  if (!interface.result) {
    if (!options.has_grid) throw UsageError("give --grid or --threads");
    return options.grid;
  }
  if (options.has_grid || options.grid.block_size) {
    throw UsageError(fmt::format("'{}' returns a value, so it runs once and takes no grid", interface.entry));
  }
  return groups(1).block(1);
}

/// `params` of `params.size[1]`.
std::string_view root_of(std::string_view name) { return name.substr(0, name.find_first_of(".[")); }

bool has_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

std::string member_hint(const KernelInterface& interface, std::string_view name) {
  for (const Parameter& parameter : interface.parameters) {
    if (parameter.type.kind == Type::Kind::Struct &&
        std::ranges::count(parameter.type.members, root_of(name), &Member::name) != 0) {
      return fmt::format("; the member is '{}.{}'", parameter.name, name);
    }
  }
  return {};
}

Argument numbers_of(std::string_view list) {
  std::vector<Number> numbers = parse_numbers(list);
  return numbers.size() == 1 ? Argument(numbers.front()) : Argument(std::move(numbers));
}

}  // namespace

Launch::Launch(const Options& options) : device(open_device(options.device)) {
  const bool precompiled = extension_of(options.file) == ".lwk";
  const Source source = precompiled ? Source{} : read_source(options.file);
  kernel = precompiled ? load_kernel(device, options) : device.compile(source, options.compile);
  grid = grid_for(kernel.interface(), options);
  if (options.json) device.set_print_sink([](std::string_view text) { fmt::print(stderr, "{}", text); });

  for (const Assignment& assignment : options.values) {
    if (std::ranges::count(options.values, assignment.name, &Assignment::name) > 1) {
      reject("'{}' is given twice", assignment.name);
    }
    try {
      bind(assignment, source.text);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("argument '{}': {}", assignment.name, error.what()));
    }
  }
  bind_rest(options.values);
  std::ranges::sort(buffers, {}, &BoundBuffer::parameter);
}

void Launch::bind(const Assignment& assignment, const std::string& source_text) {
  const auto& [name, text] = assignment;
  const KernelInterface& interface = kernel.interface();
  const auto parameter = std::ranges::find(interface.parameters, root_of(name), &Parameter::name);
  if (parameter == interface.parameters.end()) {
    const bool is_override = std::ranges::any_of(interface.overrides, [&](const Override& constant) {
      return constant.name == name || (constant.id && std::to_string(*constant.id) == name);
    });
    if (is_override) {
      arguments.push_back(arg(name, parse_number(text)));
    } else if (has_word(source_text, root_of(name))) {
      // One command line may serve several entry points of a file.
      fmt::print(stderr, "lanewise: warning: '{}' does not use '{}'{}\n", interface.entry, name,
                 member_hint(interface, name));
    } else {
      reject("the kernel has nothing of that name. It is\n{}", to_string(interface));
    }
    return;
  }
  const bool takes_value = parameter->kind == ParameterKind::Value || parameter->kind == ParameterKind::Uniform;
  if (parameter->name != name || (takes_value && is_number_list(text))) {
    arguments.push_back(arg(name, numbers_of(text)));
  } else {
    bind_contents(*parameter, parse_contents(text, parameter->type, name));
  }
}

void Launch::bind_contents(const Parameter& parameter, Contents contents) {
  const std::uint64_t bytes = contents.layout.bytes();
  const bool is_variable = parameter.kind == ParameterKind::Variable;
  const bool is_in_place = contents.ready && contents.ready->device() == device;
  const AnyBuffer buffer = is_variable   ? kernel.variable(parameter.name).as({})
                           : is_in_place ? *contents.ready
                                         : device.zeros({}, bytes);
  if (bytes > buffer.size_bytes()) reject("it holds {} bytes, and the value has {}", buffer.size_bytes(), bytes);
  if (is_variable) buffer.clear();
  upload(contents, buffer);

  if (parameter.kind == ParameterKind::Value) {
    std::vector<std::byte> value(bytes);
    buffer.read_bytes(value);
    arguments.push_back(arg(parameter.name, Bytes(value)));
    return;
  }
  if (!is_variable) arguments.push_back(arg(parameter.name, buffer));
  contents.layout.set_length_in_bytes(buffer.size_bytes());
  buffers.push_back({&parameter, buffer, std::move(contents.layout), std::move(contents.shape)});
}

void Launch::bind_rest(const std::vector<Assignment>& given) {
  for (const Parameter& parameter : kernel.interface().parameters) {
    const auto names_it = [&](const Assignment& assignment) { return root_of(assignment.name) == parameter.name; };
    if (parameter.kind == ParameterKind::Variable) {
      if (std::ranges::count(buffers, &parameter, &BoundBuffer::parameter) != 0) continue;
      BoundBuffer variable{&parameter, kernel.variable(parameter.name).as({}), Layout(parameter.type), {}};
      variable.layout.set_length_in_bytes(variable.buffer.size_bytes());
      buffers.push_back(std::move(variable));
    } else if (!parameter.read && !parameter.written && kernel.interface().language == Language::Cuda &&
               !parameter.name.empty() && std::ranges::none_of(given, names_it)) {
      const bool is_pointer = parameter.kind == ParameterKind::Buffer;
      const std::vector<std::byte> zeros(parameter.type.size);
      arguments.push_back(arg(parameter.name, is_pointer ? Argument(nullptr) : Argument(Bytes(zeros))));
    }
  }
}

}  // namespace lanewise::cli
