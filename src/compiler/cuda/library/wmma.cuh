// <mma.h>. CUDA leaves a fragment's layout open; here it is made of the tiles of the kernel form's matrix operation.
// Integers and doubles, which that operation does not take, keep the layout and go through shuffles.
namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

// To nearest, with ties away from zero.
LW_FN float __float_to_tf32(float x) { return x != x ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu); }

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment {
  using element_type = __lw::either<__is_same(T, precision::tf32), float, T>;
  using storage_element_type = element_type;
  static constexpr bool __is_sum = __is_same(Use, accumulator);
  static constexpr bool __is_left = __is_same(Use, matrix_a);
  static constexpr int num_elements = (__is_sum ? m * n : __is_left ? m * k : n * k) / 32;
  static constexpr int num_storage_elements = num_elements;
  // The neighbours that a lane holds in a row of A or a column of B, and all that it holds of that line.
  static constexpr int __run = sizeof(element_type) < 4 ? 4 / sizeof(element_type) : 1;
  static constexpr int __share = k / 4;

  element_type x[num_elements];

  // Where an element is in the matrix. A line is a row of A or a column of B.
  static LW_FN unsigned __line(int i) { return i / __share * 8 + __lw::lane() / 4; }
  static LW_FN unsigned __depth(int i) { return (i % __share / __run * 4 + __lw::lane() % 4) * __run + i % __run; }
  static LW_FN unsigned __row(int i) {
    return __is_sum ? i / 2 % (m / 8) * 8 + __lw::lane() / 4 : __is_left ? __line(i) : __depth(i);
  }
  static LW_FN unsigned __column(int i) {
    return __is_sum ? i / 2 / (m / 8) * 8 + __lw::lane() % 4 * 2 + i % 2 : __is_left ? __depth(i) : __line(i);
  }
  static LW_FN unsigned __offset(int i, unsigned stride, layout_t layout) {
    return layout == mem_row_major ? __row(i) * stride + __column(i) : __column(i) * stride + __row(i);
  }

  // The lane's first or second word of that group of 8 lines. A tile's missing lines are zeros.
  LW_FN unsigned __word(int lines, int which) const {
    unsigned word = 0;
    if (lines * __share < num_elements) __builtin_memcpy(&word, x + lines * __share + which * __run, 4);
    return word;
  }
};

template <class Fragment>
LW_FN void fill_fragment(Fragment& fragment, typename Fragment::element_type value) {
  for (int i = 0; i < Fragment::num_elements; ++i) fragment.x[i] = value;
}

// Loads and stores are where the warp meets, so a lane may use what another wrote just before.
template <class Fragment>
LW_FN void load_matrix_sync(Fragment& fragment, const typename Fragment::element_type* from, unsigned stride,
                            layout_t layout) {
  __syncwarp();
  for (int i = 0; i < Fragment::num_elements; ++i) fragment.x[i] = from[Fragment::__offset(i, stride, layout)];
  __syncwarp();
}

template <class Use, int m, int n, int k, class T, class Layout>
  requires(!__is_void(Layout))
LW_FN void load_matrix_sync(fragment<Use, m, n, k, T, Layout>& part,
                            const __lw::either<__is_same(T, precision::tf32), float, T>* from, unsigned stride) {
  constexpr layout_t layout = __is_same(Layout, row_major) ? mem_row_major : mem_col_major;
  using Part = fragment<Use, m, n, k, T, Layout>;
  if constexpr (Part::__run > 1 && Part::__is_left == (layout == mem_row_major)) {
    // CUDA demands that the pointer and the stride be aligned, so a run is one word.
    __syncwarp();
    for (int i = 0; i < part.num_elements; i += part.__run) {
      const unsigned word = *(const unsigned*)(from + part.__offset(i, stride, layout));
      __builtin_memcpy(part.x + i, &word, 4);
    }
    __syncwarp();
  } else {
    load_matrix_sync(part, from, stride, layout);
  }
}

template <class Fragment>
LW_FN void store_matrix_sync(typename Fragment::element_type* to, const Fragment& fragment, unsigned stride,
                             layout_t layout) {
  __syncwarp();
  for (int i = 0; i < Fragment::num_elements; ++i) to[Fragment::__offset(i, stride, layout)] = fragment.x[i];
  __syncwarp();
}

template <int m, int n, int format, class A, class B>
LW_FN void __add_tiles(float* sums, const A& a, const B& b) {
  for (int column = 0; column < n / 8; ++column) {
    for (int row = 0; row < m / 8; row += 2) {
      float* tile = sums + 2 * (column * (m / 8) + row);
      const __lw::matrix_tile result = __lw::matrix_multiply(
          format, a.__word(row, 0), a.__word(row + 1, 0), a.__word(row, 1), a.__word(row + 1, 1), b.__word(column, 0),
          b.__word(column, 1), tile[0], tile[1], m > 8 ? tile[2] : 0, m > 8 ? tile[3] : 0);
      for (int i = 0; i < (m > 8 ? 4 : 2); ++i) tile[i] = result[i];
    }
  }
}

template <int m, int n, class Sum, class A, class B>
LW_FN void __add_shuffled(Sum* sums, const A& a, const B& b) {
  for (int holder = 0; holder < 4; ++holder) {
    const A rows = __lw::shuffle(~0u, a, (__lw::lane() & 28) + holder);
    for (int odd = 0; odd < 2; ++odd) {
      const B columns = __lw::shuffle(~0u, b, __lw::lane() % 4 * 8 + odd * 4 + holder);
      for (int i = odd; i < m * n / 32; i += 2) {
        for (int j = 0; j < a.__share; ++j) {
          sums[i] += rows.x[i / 2 % (m / 8) * a.__share + j] * columns.x[i / 2 / (m / 8) * b.__share + j];
        }
      }
    }
  }
}

template <int m, int n, int k, class D, class T, class LayoutA, class LayoutB, class C>
LW_FN void mma_sync(fragment<accumulator, m, n, k, D>& d, const fragment<matrix_a, m, n, k, T, LayoutA>& a,
                    const fragment<matrix_b, m, n, k, T, LayoutB>& b, const fragment<accumulator, m, n, k, C>& c,
                    bool saturate = false) {
  using Sum = __lw::either<__is_integral(D), long long, __lw::either<__is_same(D, double), double, float>>;
  Sum sums[m * n / 32];
  for (int i = 0; i < d.num_elements; ++i) sums[i] = c.x[i];
  if constexpr (__is_same(Sum, float)) {
    // The formats are `MatrixFormat`'s.
    __add_tiles<m, n, __is_same(T, __half) ? 0 : __is_same(T, precision::tf32) ? 2 : 1>(sums, a, b);
  } else {
    __add_shuffled<m, n>(sums, a, b);
  }
  for (int i = 0; i < d.num_elements; ++i) {
    if constexpr (__is_integral(D)) {
      d.x[i] = saturate ? max(min(sums[i], 0x7fffffffLL), -0x80000000LL) : sums[i];
    } else {
      const Sum largest = sizeof(D) == 2 ? 65504 : sizeof(D) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
      d.x[i] = !saturate ? sums[i] : sums[i] != sums[i] ? 0 : fmax(fmin(sums[i], largest), -largest);
    }
  }
}

}  // namespace wmma
}  // namespace nvcuda
