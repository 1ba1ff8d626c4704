// cuBLAS as a peer, loaded at run time. It works on Lanewise's own CUDA buffers, so both see the same data.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "lanewise/numeric.hpp"

namespace bench {

class Cublas {
 public:
  Cublas() { check(function<void**>("cublasCreate_v2")(&handle_)); }

  /// Waits for the product.
  template <typename T>
  void multiply(const lanewise::Buffer<T>& a, const lanewise::Buffer<T>& b, const lanewise::Buffer<T>& c,
                lanewise::MatmulShape shape, const lanewise::MatmulOptions& options) const {
    static const auto kGemm =
        function<void*, int, int, int, int, int, const T*, std::uint64_t, int, std::uint64_t, int, const T*,
                 std::uint64_t, int>(sizeof(T) == 4 ? "cublasSgemm_v2" : "cublasDgemm_v2");
    static const auto kBatched =
        function<void*, int, int, int, int, int, const T*, std::uint64_t, int, std::int64_t, std::uint64_t, int,
                 std::int64_t, const T*, std::uint64_t, int, std::int64_t, int>(
            sizeof(T) == 4 ? "cublasSgemmStridedBatched" : "cublasDgemmStridedBatched");
    static const auto kWait = function<>("cuCtxSynchronize", "libcuda.so.1");
    const auto [m, n, k] = shape;
    const bool turn_a = options.a.transposed;
    const bool turn_b = options.b.transposed;
    const T one = 1;
    const T zero = 0;
    const int a_leading = turn_a ? m : k;
    const int b_leading = turn_b ? k : n;
    // It stores by columns, so it is asked for the transposed product.
    check(options.batch == 1 ? kGemm(handle_, turn_b, turn_a, n, m, k, &one, b.address(), b_leading, a.address(),
                                     a_leading, &zero, c.address(), n)
                             : kBatched(handle_, turn_b, turn_a, n, m, k, &one, b.address(), b_leading, k * n,
                                        a.address(), a_leading, m * k, &zero, c.address(), n, m * n, options.batch));
    check(kWait());
  }

 private:
  template <typename... Parameters>
  static int (*function(const char* name, const char* library = "libcublas.so"))(Parameters...) {
    void* loaded = dlopen(library, RTLD_NOW);
    void* found = loaded != nullptr ? dlsym(loaded, name) : nullptr;
    if (found == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<int (*)(Parameters...)>(found);
  }

  static void check(int status) {
    if (status != 0) throw std::runtime_error("cuBLAS gives error " + std::to_string(status));
  }

  void* handle_ = nullptr;
};

}  // namespace bench
