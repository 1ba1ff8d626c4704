// Neighbouring numbers that move as one access.

template <u32 count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Run {
  T at[count];
};

/// How many numbers the widest access moves.
constexpr u32 kWidest = 16 / sizeof(T);

template <u32 count>
DEVICE Run<count> load_run(const T* from) {
  using Vector = T __attribute__((ext_vector_type(count)));
  const Vector vector = *(const Vector*)from;
  Run<count> run;
  UNROLL for (u32 i = 0; i < count; ++i) run.at[i] = vector[i];
  return run;
}

template <u32 count>
DEVICE void store_run(T* to, const T* values) {
  using Vector = T __attribute__((ext_vector_type(count)));
  Vector vector;
  UNROLL for (u32 i = 0; i < count; ++i) vector[i] = values[i];
  *(Vector*)to = vector;
}

constexpr u32 least(u32 a, u32 b) { return a < b ? a : b; }
constexpr u32 tiles_in(u32 size, u32 tile) { return (size + tile - 1) / tile; }
