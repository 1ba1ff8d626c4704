// <cuda_fp8.h>: E4M3, which has no infinities, and E5M2.
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };

LW_FN unsigned char __nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
  if (x != x) return 0x7f;
  const unsigned fraction = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15;
  const unsigned largest = format == __NV_E4M3 ? 0x7e : 0x7b;
  // Adding a power of two with the result's spacing rounds, and leaves the result's digits in the low bits.
  const float size = fminf(fabsf(x), 0x1p20f);
  const unsigned exponent = max(__float_as_uint(size) >> 23, 128 - bias);
  const unsigned digits = __float_as_uint(size + __uint_as_float((exponent + 23 - fraction) << 23)) & 0xff;
  const unsigned code = ((exponent + bias - 128) << fraction) + digits;
  return min(code, largest + (saturation == __NV_NOSAT)) | signbit(x) << 7;
}

LW_FN __half_raw __nv_cvt_fp8_to_halfraw(unsigned char code, __nv_fp8_interpretation_t format) {
  if (format == __NV_E5M2) return {(unsigned short)(code << 8)};
  if ((code & 0x7f) == 0x7f) return {0x7fff};
  return __half(__half_raw{(unsigned short)((code & 0x80) << 8 | (code & 0x7f) << 7)}) * __half(256.0f);
}

LW_FN unsigned char __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation,
                                            __nv_fp8_interpretation_t format) {
  return __nv_cvt_float_to_fp8(__half(x), saturation, format);
}

LW_FN unsigned char __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw x, __nv_saturation_t saturation,
                                                __nv_fp8_interpretation_t format) {
  return __nv_cvt_float_to_fp8(__nv_bfloat16(x), saturation, format);
}

LW_FN unsigned short __nv_cvt_float2_to_fp8x2(float2 v, __nv_saturation_t saturation,
                                              __nv_fp8_interpretation_t format) {
  return __nv_cvt_float_to_fp8(v.x, saturation, format) | __nv_cvt_float_to_fp8(v.y, saturation, format) << 8;
}

LW_FN __half2_raw __nv_cvt_fp8x2_to_halfraw2(unsigned short codes, __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(codes, format).x, __nv_cvt_fp8_to_halfraw(codes >> 8, format).x};
}

#define LW_EIGHT_BITS(name, format)                                                                   \
  struct name {                                                                                       \
    unsigned char __x;                                                                                \
                                                                                                      \
    name() = default;                                                                                 \
    template <class T>                                                                                \
      requires __lw::number<T> || __lw::narrow_float<T>                                               \
    LW_FN explicit name(T x) : __x(__nv_cvt_float_to_fp8(__lw::sticky(x), __NV_SATFINITE, format)) {} \
    template <class T>                                                                                \
      requires __lw::number<T> || __lw::narrow_float<T>                                               \
    LW_FN explicit operator T() const {                                                               \
      return T((float)__half(__nv_cvt_fp8_to_halfraw(__x, format)));                                  \
    }                                                                                                 \
  };
LW_EIGHT_BITS(__nv_fp8_e4m3, ::__NV_E4M3);
LW_EIGHT_BITS(__nv_fp8_e5m2, ::__NV_E5M2);

#define LW_EIGHT_BIT_VECTORS(Pair, Quad, format)                                                               \
  struct Pair {                                                                                                \
    unsigned short __x;                                                                                        \
                                                                                                               \
    Pair() = default;                                                                                          \
    LW_FN explicit Pair(float2 v) : __x(__nv_cvt_float2_to_fp8x2(v, __NV_SATFINITE, format)) {}                \
    template <__lw::narrow_pair T>                                                                             \
    LW_FN explicit Pair(T v) : Pair(float2{v.x, v.y}) {}                                                       \
    LW_FN explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }                \
    LW_FN explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); } \
  };                                                                                                           \
  struct Quad {                                                                                                \
    unsigned __x;                                                                                              \
                                                                                                               \
    Quad() = default;                                                                                          \
    template <__lw::narrow_pair T>                                                                             \
    LW_FN explicit Quad(T low, T high) : Quad(float4{low.x, low.y, high.x, high.y}) {}                         \
    LW_FN explicit Quad(float4 v) : __x(Pair(float2{v.x, v.y}).__x | Pair(float2{v.z, v.w}).__x << 16) {}      \
    LW_FN explicit operator float4() const {                                                                   \
      const __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x, format),                                             \
                    high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, format);                                      \
      return {low.x, low.y, high.x, high.y};                                                                   \
    }                                                                                                          \
  };
LW_EIGHT_BIT_VECTORS(__nv_fp8x2_e4m3, __nv_fp8x4_e4m3, ::__NV_E4M3);
LW_EIGHT_BIT_VECTORS(__nv_fp8x2_e5m2, __nv_fp8x4_e5m2, ::__NV_E5M2);
