// <complex>
namespace std {

#define LW_COMPLEX_OPERATOR(op, by_real, ...)                                               \
  friend constexpr complex operator op(const complex& a, const complex& b) { __VA_ARGS__; } \
  friend constexpr complex operator op(const complex& a, T b) { return by_real; }           \
  friend constexpr complex operator op(T a, const complex& b) { return complex(a) op b; }   \
  template <class U>                                                                        \
  constexpr complex& operator op## = (const U& other) {                                     \
    return *this = *this op other;                                                          \
  }

template <class T>
class complex {
 public:
  using value_type = T;

  constexpr complex(T x = T(), T y = T()) : x_(x), y_(y) {}
  template <class U>
  constexpr complex(const complex<U>& other) : x_(other.real()), y_(other.imag()) {}

  constexpr T real() const { return x_; }
  constexpr T imag() const { return y_; }
  constexpr void real(T x) { x_ = x; }
  constexpr void imag(T y) { y_ = y; }

  constexpr complex operator+() const { return *this; }
  constexpr complex operator-() const { return {-x_, -y_}; }
  friend constexpr bool operator==(const complex& a, const complex& b) { return a.x_ == b.x_ && a.y_ == b.y_; }
  LW_COMPLEX_OPERATOR(+, complex(a.x_ + b, a.y_), return {a.x_ + b.x_, a.y_ + b.y_})
  LW_COMPLEX_OPERATOR(-, complex(a.x_ - b, a.y_), return {a.x_ - b.x_, a.y_ - b.y_})
  LW_COMPLEX_OPERATOR(*, complex(a.x_* b, a.y_* b), return {a.x_ * b.x_ - a.y_ * b.y_, a.x_ * b.y_ + a.y_ * b.x_})
  LW_COMPLEX_OPERATOR(/, complex(a.x_ / b, a.y_ / b), return a.over(b, max(b.x_, -b.x_) + max(b.y_, -b.y_)))

 private:
  // Scaling keeps the squares in range.
  constexpr complex over(complex divisor, T scale) const {
    divisor /= scale;
    return *this / scale * complex(divisor.x_, -divisor.y_) / (divisor.x_ * divisor.x_ + divisor.y_ * divisor.y_);
  }

  T x_, y_;
};

// These do not name the class, so a kernel with only real numbers does not load it.
#define LW_OF_COMPLEX(name, ...)                         \
  template <template <class> class Z, class T>           \
    requires requires(Z<T> z) { z.imag(); }              \
  LW_FN auto name(const Z<T>& z) {                       \
    [[maybe_unused]] const T x = z.real(), y = z.imag(); \
    return __VA_ARGS__;                                  \
  }
LW_OF_COMPLEX(real, +x);
LW_OF_COMPLEX(imag, +y);
LW_OF_COMPLEX(abs, ::hypot(x, y));
LW_OF_COMPLEX(arg, ::atan2(y, x));
LW_OF_COMPLEX(norm, x* x + y * y);
LW_OF_COMPLEX(conj, Z<T>(x, -y));
LW_OF_COMPLEX(exp, Z<T>(::cos(y), ::sin(y)) * ::exp(x));
LW_OF_COMPLEX(log, Z<T>(::log(::hypot(x, y)), ::atan2(y, x)));

template <class T>
LW_FN complex<T> polar(T radius, T angle = T()) {
  return {radius * ::cos(angle), radius * ::sin(angle)};
}

}  // namespace std
