// <cuComplex.h>
typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define LW_COMPLEX(make, real, imaginary, conjugate, add, subtract, multiply, divide, absolute, fused, T, C) \
  LW_CONSTEXPR C make(T x, T y) { return {x, y}; }                                                           \
  LW_CONSTEXPR T real(C a) { return a.x; }                                                                   \
  LW_CONSTEXPR T imaginary(C a) { return a.y; }                                                              \
  LW_CONSTEXPR C conjugate(C a) { return {a.x, -a.y}; }                                                      \
  LW_CONSTEXPR C add(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                            \
  LW_CONSTEXPR C subtract(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                       \
  LW_CONSTEXPR C multiply(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }               \
  LW_CONSTEXPR C fused(C a, C b, C c) { return add(multiply(a, b), c); }                                     \
  LW_FN T absolute(C a) { return hypot(a.x, a.y); }                                                          \
  LW_FN C divide(C a, C b) {                                                                                 \
    const T scale = 1 / (fabs(b.x) + fabs(b.y));                                                             \
    const C unit = {b.x * scale, b.y * scale}, top = multiply({a.x * scale, a.y * scale}, conjugate(unit));  \
    const T bottom = unit.x * unit.x + unit.y * unit.y;                                                      \
    return {top.x / bottom, top.y / bottom};                                                                 \
  }
LW_COMPLEX(make_cuFloatComplex, cuCrealf, cuCimagf, cuConjf, cuCaddf, cuCsubf, cuCmulf, cuCdivf, cuCabsf, cuCfmaf,
           float, float2);
LW_COMPLEX(make_cuDoubleComplex, cuCreal, cuCimag, cuConj, cuCadd, cuCsub, cuCmul, cuCdiv, cuCabs, cuCfma, double,
           double2);
LW_CONSTEXPR float2 make_cuComplex(float x, float y) { return {x, y}; }
LW_CONSTEXPR double2 cuComplexFloatToDouble(float2 a) { return {a.x, a.y}; }
LW_CONSTEXPR float2 cuComplexDoubleToFloat(double2 a) { return {(float)a.x, (float)a.y}; }
