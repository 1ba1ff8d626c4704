#pragma once

#include <cstddef>
#include <cstdint>

/// Compiles the bytes as WGSL, as far as the resolved form. It throws only for a bug in Lanewise.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size);
