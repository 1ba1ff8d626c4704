// Comes before every kernel of the library. The host defines LANEWISE_WARP_SIZE, ON_CUDA and ON_GPU.
#define DEVICE __device__ inline
#define UNROLL _Pragma("unroll")

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

/// From 4 to 32. Warp operations work at this width, with `~0u` for all lanes.
constexpr u32 kWarp = LANEWISE_WARP_SIZE;

template <class T>
DEVICE T as_integer(T value) {
  return value;
}

template <class T>
  requires(__is_floating_point(T))
__attribute__((
    unavailable("the expression gives a float, and the result holds integers; cast it, or ask for floats"))) DEVICE T
as_integer(T value);
