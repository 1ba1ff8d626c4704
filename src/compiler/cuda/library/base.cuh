// C's types, and what the rest of the library and the front end's rewrites are built on.
#define LW_FN __device__ inline
// A template, so that a function that the user defines with the same signature is preferred, as old code needs.
#define LW_WEAK      \
  template <int = 0> \
  __device__ inline
#define LW_CONSTEXPR __host__ __device__ constexpr

typedef unsigned long size_t;
typedef long ssize_t;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
typedef long intmax_t;
typedef unsigned long uintmax_t;
typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef short int16_t, int_least16_t;
typedef int int32_t, int_least32_t;
typedef long int64_t, int_least64_t, int_fast16_t, int_fast32_t, int_fast64_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t, u_int8_t, u_char;
typedef unsigned short uint16_t, uint_least16_t, u_int16_t, ushort, u_short;
typedef unsigned uint32_t, uint_least32_t, u_int32_t, uint, u_int;
typedef unsigned long uint64_t, uint_least64_t, uint_fast16_t, uint_fast32_t, uint_fast64_t, u_int64_t, ulong, u_long;
typedef long clock_t;
typedef float float_t;
typedef double double_t;
typedef decltype(nullptr) nullptr_t;

namespace __lw {

__device__ void unsupported(const char* reason) asm("lw.unsupported");
__device__ void fail(int kind, const char* text) asm("lw.fail");

// The kinds are `FaultKind`'s.
[[noreturn]] __host__ LW_FN void fail_assertion(const char* text) {
  fail(3, text);
  __builtin_unreachable();
}

template <class T>
struct identity {
  using type = T;
};
// Keeps a parameter from taking part in deduction.
template <class T>
using exactly = typename identity<T>::type;

template <class T>
concept integer = __is_integral(T) || __is_enum(T);
template <class T>
concept number = __is_arithmetic(T);

template <bool choose_first, class A, class B>
struct choice : identity<A> {};
template <class A, class B>
struct choice<false, A, B> : identity<B> {};
template <bool choose_first, class A, class B>
using either = typename choice<choose_first, A, B>::type;

template <int bytes>
using word_of = either<bytes == 1, unsigned char,
                       either<bytes == 2, unsigned short, either<bytes == 4, unsigned, unsigned long long>>>;

template <class To, class From>
LW_CONSTEXPR To bits_as(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
LW_CONSTEXPR T replaced(T& place, exactly<T> value) {
  const T old = place;
  place = value;
  return old;
}

// The front end puts a `__shared__` variable in this if its type has a constructor, which nvcc never runs.
template <class T>
union unconstructed {
  T value;

  LW_FN unconstructed() {}
  LW_FN ~unconstructed() {}
};

// The front end turns a shift or division whose constant operand makes it undefined, `a << b`, into
// `a << __lw_defined << b`.
struct defined_operator {
  template <class T>
  struct left {
    T value;

    template <class U>
    LW_CONSTEXPR T operator<<(U count) const {
      return (unsigned long long)count < 8 * sizeof(T) ? value << count : 0;
    }
    template <class U>
    LW_CONSTEXPR T operator>>(U count) const {
      return (unsigned long long)count < 8 * sizeof(T) ? value >> count : value < 0 ? -1 : 0;
    }
    template <class U>
    LW_CONSTEXPR auto operator/(U divisor) const {
      return value / divisor;
    }
    template <class U>
    LW_CONSTEXPR auto operator%(U divisor) const {
      return value % divisor;
    }
  };
};

}  // namespace __lw

#define LW_DEFINED_OPERATOR(op)                                      \
  template <class T>                                                 \
  friend LW_CONSTEXPR auto operator op(T value, __lw_defined_type) { \
    return __lw::defined_operator::left<decltype(+value)>{+value};   \
  }
struct __lw_defined_type {
  LW_DEFINED_OPERATOR(<<)
  LW_DEFINED_OPERATOR(>>)
  LW_DEFINED_OPERATOR(/)
  LW_DEFINED_OPERATOR(%)
};
constexpr __lw_defined_type __lw_defined;
