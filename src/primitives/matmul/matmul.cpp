// Checks a product's arguments, and hands it to the CPU's code or to the kernels.
#include "primitives/common/checks.hpp"
#include "primitives/matmul/problem.hpp"

namespace lanewise {
namespace primitives {
namespace {

struct Placement {
  Strides strides;
  /// From the first number to just past the last.
  std::uint64_t span;
  /// Whether that is all that the matrices hold.
  bool is_dense;
};

Placement place(const Call& call, Named matrix, const MatrixLayout& layout, std::uint64_t rows, std::uint64_t columns,
                std::uint64_t batch) {
  if (layout.transposed) std::swap(rows, columns);
  const std::uint64_t leading = layout.leading.value_or(columns);
  if (leading < columns) {
    call.refuse(ErrorKind::Argument, "the leading dimension of '{}' is {}, but its stored rows have {} numbers",
                matrix.name, leading, columns);
  }
  if (rows == 0 || columns == 0 || batch == 0) return {{}, 0, true};
  using Wide = unsigned __int128;
  const Wide batch_stride = layout.batch_stride ? Wide{*layout.batch_stride} : Wide{rows} * leading;
  const Wide span = (batch - 1) * batch_stride + Wide{rows - 1} * leading + columns;
  if (span > matrix.operand.size()) {
    call.refuse(ErrorKind::Argument, "'{}' is too short: it has {} numbers, and {}{} by {} needs {}", matrix.name,
                matrix.operand.size(), batch == 1 ? "" : fmt::format("a batch of {} times ", batch), rows, columns,
                span);
  }
  return {{leading, batch == 1 ? 0 : static_cast<std::uint64_t>(batch_stride)},
          static_cast<std::uint64_t>(span),
          span == Wide{rows} * columns * batch};
}

/// The matrices of a batch may follow each other, or lie side by side.
void require_separate_results(const Call& call, Strides strides, MatmulShape shape, std::uint64_t batch) {
  const bool follow = strides.batch >= (shape.m - 1) * strides.row + shape.n;
  const bool side_by_side =
      strides.batch >= shape.n && (shape.m == 1 || (batch - 1) * strides.batch + shape.n <= strides.row);
  if (batch == 1 || follow || side_by_side) return;
  call.refuse(ErrorKind::Argument, "with a batch stride of {}, the matrices of 'c' overlap", strides.batch);
}

Input first_numbers(const Input& numbers, std::size_t count) {
  if (const AnyBuffer* buffer = numbers.buffer()) return buffer->view(0, count);
  return {numbers.element(), numbers.host(), count};
}

/// Blocks of one wider matrix are separate if their columns are, as in a blocked factorization.
bool lies_beside(const Input& in, const Placement& from, const Input& out, const Placement& to, std::uint64_t batch) {
  const std::uint64_t leading = to.strides.row;
  if (batch != 1 || leading == 0 || from.strides.row != leading) return false;
  const auto column_of = [&](const Input& operand) {
    const auto address =
        operand.buffer() ? operand.buffer()->address() : reinterpret_cast<std::uint64_t>(operand.host());
    return address / operand.element().size % leading;
  };
  const auto width_of = [&](const Placement& placement) { return (placement.span - 1) % leading + 1; };
  const std::uint64_t gap = (column_of(out) + leading - column_of(in)) % leading;
  return gap >= width_of(from) && gap + width_of(to) <= leading;
}

void check_options(const Call& call, MatmulShape shape, const MatmulOptions& options) {
  require_extent(call, "m", shape.m);
  require_extent(call, "n", shape.n);
  require_extent(call, "k", shape.k);
  require_extent(call, "the batch", options.batch);
  if (options.activation > Activation::Tanh) call.refuse(ErrorKind::Argument, "'activation' is not an Activation");
  if (options.c.transposed) {
    call.refuse(ErrorKind::Argument, "'c' cannot be transposed; swap 'a' and 'b', and transpose both of those");
  }
  if (options.bias.is_given() && options.bias.size() != shape.n) {
    call.refuse(ErrorKind::Argument, "'bias' has {} numbers, but needs one for each of the {} columns",
                options.bias.size(), shape.n);
  }
}

/// Products that share B, and whose rows follow each other, are one tall product.
void merge_batch(MatmulProblem& problem) {
  Product& product = problem.product;
  const std::uint64_t rows = std::uint64_t{product.m} * product.jobs;
  if (product.b.batch != 0 || !problem.a_contiguous || rows > kMaxExtent) return;
  if (product.a.batch != product.m * product.a.row || product.c.batch != product.m * product.c.row) return;
  product.m = rows;
  product.jobs = 1;
}

/// A vector is contiguous however it is described, and needs no stride.
void straighten_vector(std::uint32_t lines, Strides& strides, bool& contiguous) {
  if (lines != 1 || (!contiguous && strides.row != 1)) return;
  contiguous = true;
  strides.row = 0;
}

void multiply(const Input& a, const Input& b, const Input& c, MatmulShape shape, const MatmulOptions& options) {
  const Named bias{options.bias, "bias"};
  Call call("matmul", options.on, {{a, "a"}, {b, "b"}, {c, "c"}, bias});
  const Scalar type = require_type(call, {a, "a"}, Types::Floats);
  require_same_type(call, {a, "a"}, {b, "b"});
  require_same_type(call, {a, "a"}, {c, "c"});
  if (options.bias.is_given()) require_same_type(call, {a, "a"}, bias);
  check_options(call, shape, options);

  const Placement left = place(call, {a, "a"}, options.a, shape.m, shape.k, options.batch);
  const Placement right = place(call, {b, "b"}, options.b, shape.k, shape.n, options.batch);
  const Placement result = place(call, {c, "c"}, options.c, shape.m, shape.n, options.batch);
  if (result.span == 0) return;
  require_separate_results(call, result.strides, shape, options.batch);
  const Input written = first_numbers(c, result.span);
  const auto read = [&](Named operand, const Placement& placement) {
    const Input used = first_numbers(operand.operand, placement.span);
    if (!lies_beside(used, placement, written, result, options.batch)) {
      require_disjoint(call, {used, operand.name}, {written, "c"});
    }
    return call.input({used, operand.name});
  };
  require_disjoint(call, bias, {written, "c"});

  const auto narrow = [](std::size_t extent) { return static_cast<unsigned>(extent); };
  // As in BLAS, A and B are not read where alpha is 0.
  const unsigned k = options.alpha == 0 ? 0 : narrow(shape.k);
  const Contents contents = options.beta == 0 && result.is_dense ? Contents::Overwritten : Contents::Kept;
  MatmulProblem problem{.type = type,
                        .product = {left.strides, right.strides, result.strides, narrow(shape.m), narrow(shape.n), k, 1,
                                    k, narrow(options.batch)},
                        .a = read({a, "a"}, left),
                        .b = read({b, "b"}, right),
                        .c = call.output({c, "c"}, result.span, contents),
                        .a_contiguous = !options.a.transposed,
                        .b_contiguous = options.b.transposed,
                        .alpha = options.alpha,
                        .beta = options.beta,
                        .bias = options.bias.is_given() ? std::optional(call.input(bias)) : std::nullopt,
                        .activation = options.activation,
                        .plain = options.plain};
  merge_batch(problem);
  straighten_vector(problem.product.m, problem.product.a, problem.a_contiguous);
  straighten_vector(problem.product.n, problem.product.b, problem.b_contiguous);
  (call.on_cpu() ? multiply_on_cpu : multiply_with_kernels)(call, problem);
  call.finish();
}

}  // namespace
}  // namespace primitives

void matmul(const Input& a, const Input& b, const Output& c, MatmulShape shape, const MatmulOptions& options) {
  using primitives::flattened;
  primitives::multiply(flattened(a), flattened(b), flattened(c), shape, options);
}

}  // namespace lanewise
