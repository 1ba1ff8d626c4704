// For tests that need a new process: test_runtime_probe DEVICE FILE [MOST_BYTES]
//
// Calls the kernel in a source or .lwk file, and prints its result and whether the compiler was loaded. With MOST_BYTES
// the system kills it when it has written that much of a file.
#include <sys/resource.h>

#include <iostream>

#include "lanewise/files.hpp"
#include "lanewise/lanewise.hpp"

namespace lw = lanewise;

int main(int argc, char** argv) try {
  const lw::Device device = lw::Device::open(argv[1]);
  const std::string file = argv[2];
  if (argc > 3) {
    const rlimit most{std::stoul(argv[3]), std::stoul(argv[3])};
    const rlimit none{};
    ::setrlimit(RLIMIT_FSIZE, &most);
    ::setrlimit(RLIMIT_CORE, &none);
  }
  const lw::Kernel kernel =
      file.ends_with(".lwk") ? device.load(lw::Package::read(file)) : device.compile(lw::read_source(file));
  const lw::Number result = device.call(kernel);
  // A software Vulkan driver brings an LLVM of its own.
  const std::string maps = lw::read_file("/proc/self/maps");
  const bool compiled =
      maps.find(device.info().kind == lw::DeviceKind::Vulkan ? "lanewise-compiler" : "libLLVM") != std::string::npos;
  std::cout << to_string(result) << (compiled ? " with LLVM" : " without LLVM");
} catch (const lw::Error& error) {
  std::cout << error.what();
}
