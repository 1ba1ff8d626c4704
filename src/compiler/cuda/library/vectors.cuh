// The vector types, with nvcc's sizes and alignments.
#define LW_VECTOR1(name, make, T) \
  struct name {                   \
    T x;                          \
  };                              \
  LW_CONSTEXPR name make(T x) { return {x}; }
#define LW_VECTOR2(name, make, T)      \
  struct alignas(2 * sizeof(T)) name { \
    T x, y;                            \
  };                                   \
  LW_CONSTEXPR name make(T x, T y) { return {x, y}; }
#define LW_VECTOR3(name, make, T) \
  struct name {                   \
    T x, y, z;                    \
  };                              \
  LW_CONSTEXPR name make(T x, T y, T z) { return {x, y, z}; }
#define LW_VECTOR4(name, make, T)                           \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name { \
    T x, y, z, w;                                           \
  };                                                        \
  LW_CONSTEXPR name make(T x, T y, T z, T w) { return {x, y, z, w}; }

LW_VECTOR1(char1, make_char1, signed char);
LW_VECTOR2(char2, make_char2, signed char);
LW_VECTOR3(char3, make_char3, signed char);
LW_VECTOR4(char4, make_char4, signed char);
LW_VECTOR1(uchar1, make_uchar1, unsigned char);
LW_VECTOR2(uchar2, make_uchar2, unsigned char);
LW_VECTOR3(uchar3, make_uchar3, unsigned char);
LW_VECTOR4(uchar4, make_uchar4, unsigned char);
LW_VECTOR1(short1, make_short1, short);
LW_VECTOR2(short2, make_short2, short);
LW_VECTOR3(short3, make_short3, short);
LW_VECTOR4(short4, make_short4, short);
LW_VECTOR1(ushort1, make_ushort1, unsigned short);
LW_VECTOR2(ushort2, make_ushort2, unsigned short);
LW_VECTOR3(ushort3, make_ushort3, unsigned short);
LW_VECTOR4(ushort4, make_ushort4, unsigned short);
LW_VECTOR1(int1, make_int1, int);
LW_VECTOR2(int2, make_int2, int);
LW_VECTOR3(int3, make_int3, int);
LW_VECTOR4(int4, make_int4, int);
LW_VECTOR1(uint1, make_uint1, unsigned);
LW_VECTOR2(uint2, make_uint2, unsigned);
LW_VECTOR3(uint3, make_uint3, unsigned);
LW_VECTOR4(uint4, make_uint4, unsigned);
LW_VECTOR1(long1, make_long1, long);
LW_VECTOR2(long2, make_long2, long);
LW_VECTOR3(long3, make_long3, long);
LW_VECTOR4(long4, make_long4, long);
LW_VECTOR1(ulong1, make_ulong1, unsigned long);
LW_VECTOR2(ulong2, make_ulong2, unsigned long);
LW_VECTOR3(ulong3, make_ulong3, unsigned long);
LW_VECTOR4(ulong4, make_ulong4, unsigned long);
LW_VECTOR1(longlong1, make_longlong1, long long);
LW_VECTOR2(longlong2, make_longlong2, long long);
LW_VECTOR3(longlong3, make_longlong3, long long);
LW_VECTOR4(longlong4, make_longlong4, long long);
LW_VECTOR1(ulonglong1, make_ulonglong1, unsigned long long);
LW_VECTOR2(ulonglong2, make_ulonglong2, unsigned long long);
LW_VECTOR3(ulonglong3, make_ulonglong3, unsigned long long);
LW_VECTOR4(ulonglong4, make_ulonglong4, unsigned long long);
LW_VECTOR1(float1, make_float1, float);
LW_VECTOR2(float2, make_float2, float);
LW_VECTOR3(float3, make_float3, float);
LW_VECTOR4(float4, make_float4, float);
LW_VECTOR1(double1, make_double1, double);
LW_VECTOR2(double2, make_double2, double);
LW_VECTOR3(double3, make_double3, double);
LW_VECTOR4(double4, make_double4, double);

struct dim3 {
  unsigned x, y, z;

  LW_CONSTEXPR dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  LW_CONSTEXPR dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  LW_CONSTEXPR operator uint3() const { return {x, y, z}; }
};
