// <cuda_fp8.h>: E4M3, which has no infinities, and E5M2.
typedef unsigned char __nv_fp8_storage_t;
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

LW_FN unsigned char __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
  return __nv_cvt_float_to_fp8(__half(x), saturation, format);
}

#define LW_EIGHT_BITS(name, format)                                                                        \
  struct name {                                                                                            \
    unsigned char __x;                                                                                     \
                                                                                                           \
    name() = default;                                                                                      \
    template <class T>                                                                                     \
      requires __lw::number<T> || __lw::narrow_float<T>                                                    \
    LW_FN explicit name(T x) : __x(__nv_cvt_float_to_fp8(__lw::sticky(x), __NV_SATFINITE, format)) {}      \
    template <class T>                                                                                     \
      requires __lw::number<T> || __lw::narrow_float<T>                                                    \
    LW_FN explicit operator T() const {                                                                    \
      return T((float)__half(__nv_cvt_fp8_to_halfraw(__x, format)));                                       \
    }                                                                                                      \
  };
LW_EIGHT_BITS(__nv_fp8_e4m3, ::__NV_E4M3);
LW_EIGHT_BITS(__nv_fp8_e5m2, ::__NV_E5M2);
