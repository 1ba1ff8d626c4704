// An algebra is a `State`, its `identity`, an associative call operator, and ways into and out of a state.

template <class T>
constexpr bool kIsFloat = T(0.5) != T(0);

template <class T>
struct Addition {
  using State = T;

  /// For floats that is -0, since 0 + -0 is 0.
  DEVICE static T identity() { return -T(0); }
  DEVICE T operator()(T a, T b) const { return a + b; }
  DEVICE static T lift(T value) { return value; }
  DEVICE static T lower(T state) { return state; }
};

/// The first least, or greatest, of the values that are not NaN.
template <class T, bool kGreatest>
struct Extreme : Addition<T> {
  DEVICE static T identity() {
    if constexpr (kIsFloat<T>) {
      return T(__builtin_nanf(""));
    } else {
      const T lowest = T(-1) < 0 ? T(1) << (8 * sizeof(T) - 1) : 0;
      return kGreatest ? lowest : ~lowest;
    }
  }
  DEVICE static bool prefers_second(T a, T b) { return (kGreatest ? b > a : b < a) || (a != a && b == b); }
  DEVICE T operator()(T a, T b) const { return prefers_second(a, b) ? b : a; }
};

/// A user's operator, with an identity added. The operator never sees anything but real values.
template <class T, class Function>
struct WithIdentity {
  struct State {
    T value;
    u32 is_present;
  };

  Function function;

  DEVICE static State identity() { return {}; }
  DEVICE State operator()(State a, State b) const {
    if (a.is_present && b.is_present) return lift(function(a.value, b.value));
    return {a.is_present ? a.value : b.value, a.is_present | b.is_present};
  }
  DEVICE static State lift(T value) { return {value, 1}; }
  DEVICE static T lower(State state) { return state.value; }
};

/// OPERATOR is an `Operator::Kind`.
template <class T, class Function>
DEVICE auto algebra_of(Function function) {
  if constexpr (OPERATOR == 0) {
    return Addition<T>();
  } else if constexpr (OPERATOR == 3) {
    return WithIdentity<T, Function>{function};
  } else {
    return Extreme<T, OPERATOR == 2>();
  }
}

/// Combines `state_at(kFirst)` and the `kSize - 1` after it, as a balanced tree.
template <u32 kSize, u32 kFirst = 0, class Algebra, class StateAt>
DEVICE auto fold(const Algebra& algebra, const StateAt& state_at) {
  if constexpr (kSize == 1) {
    return state_at(kFirst);
  } else {
    const auto low = fold<kSize / 2, kFirst>(algebra, state_at);
    return algebra(low, fold<kSize - kSize / 2, kFirst + kSize / 2>(algebra, state_at));
  }
}
