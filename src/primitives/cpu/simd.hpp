// Highway's set-up. A file of vector loops is compiled once for each instruction set:
//
//   #define HWY_TARGET_INCLUDE "primitives/cpu/this_file.cpp"
//   #include "primitives/cpu/simd.hpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
// Only Highway's headers are used. Its shared library would choose the instruction set, but it also calibrates a timer
// for 4 ms whenever a program starts.
#pragma once

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include <hwy/detect_targets.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "primitives/cpu/host.hpp"

/// The version of a function in `HWY_NAMESPACE` that suits the CPU device.
#if (HWY_TARGETS & HWY_AVX3) && (HWY_TARGETS & HWY_AVX2)
#define LANEWISE_DISPATCH(name)                                        \
  (::lanewise::primitives::cpu::vector_bits() == 512   ? &N_AVX3::name \
   : ::lanewise::primitives::cpu::vector_bits() == 256 ? &N_AVX2::name \
                                                       : &HWY_STATIC_DISPATCH(name))
#else
#define LANEWISE_DISPATCH(name) (&HWY_STATIC_DISPATCH(name))
#endif
