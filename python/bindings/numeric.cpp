// The functions that lanewise/_numeric.py declares.
#include "lanewise/numeric.hpp"

#include "call.hpp"

namespace lanewise::python {
namespace {

using Extents = std::array<std::int64_t, 2>;
using std::to_string;

/// In the order of their enumerations.
constexpr const char* kActivations[] = {"none", "relu", "gelu", "silu", "sigmoid", "tanh"};
constexpr const char* kSphKernels[] = {"quartic", "poly6", "spiky", "cubic_spline", "wendland"};

[[noreturn]] void refuse(const std::string& problem) { throw Error(ErrorKind::Argument, problem); }

MatrixShape matrix(const View& view, Given data) {
  if (view.shape.size() != 2) {
    refuse("'" + std::string(data.name) + "' must have two dimensions, not the shape " + shape_text(view.shape));
  }
  return {static_cast<std::size_t>(view.shape[0]), static_cast<std::size_t>(view.shape[1])};
}

View result_of(Call& call, Given out, Shape shape, const View& like) {
  View result = call.output(out, shape, like.dtype);
  if (!std::ranges::equal(result.shape, shape)) {
    refuse("the result has the shape " + shape_text(shape) + ", but out has " + shape_text(result.shape));
  }
  return result;
}

// ---- Matrices.

/// One side of a product: a vector, a matrix, or a stack of matrices.
struct Factor {
  View view;
  bool transposed;

  Factor(Call& call, Given data, Given transpose) : transposed(transpose.truth()) {
    // A transposed NumPy array needs no copy.
    if (is_array(data.object) && !plain_array(data.object) && nb::cast<int>(data.object.attr("ndim")) > 1) {
      if (std::optional<View> stored = plain_array(data.object.attr("mT"))) {
        view = std::move(*stored);
        transposed = !transposed;
        return;
      }
    }
    view = call.input(data);
  }

  std::size_t rank() const { return view.shape.size(); }
  Shape stack() const { return view.shape.first(std::max<std::size_t>(rank(), 2) - 2); }
  /// A vector's length is both.
  std::int64_t rows() const { return view.shape[rank() - (rank() == 1 || transposed ? 1 : 2)]; }
  std::int64_t columns() const { return view.shape[rank() - (rank() > 1 && transposed ? 2 : 1)]; }
  MatrixLayout layout() const {
    return {.transposed = transposed, .batch_stride = rank() <= 2 ? std::optional<std::size_t>(0) : std::nullopt};
  }
};

/// The shape of the product's leading axes.
Shape common_stack(const Factor& a, const Factor& b) {
  const bool agree = a.stack().empty() || b.stack().empty() || std::ranges::equal(a.stack(), b.stack());
  if (a.rank() == 0 || b.rank() == 0 || !agree) {
    refuse("matmul takes vectors, matrices, or stacks of one length, not " + shape_text(a.view.shape) + " and " +
           shape_text(b.view.shape));
  }
  if (a.columns() != b.rows()) {
    refuse("a has " + to_string(a.columns()) + " columns, but b has " + to_string(b.rows()) + " rows");
  }
  return a.stack().empty() ? b.stack() : a.stack();
}

nb::object call_matmul(Call& call, Given left, Given right, Given transpose_a, Given transpose_b, Given alpha,
                       Given beta, Given bias, Given activation, Given plain, Given out) {
  const Factor a(call, left, transpose_a);
  const Factor b(call, right, transpose_b);
  const View offsets = call.optional_input(bias);
  const Shape stack = common_stack(a, b);
  if (beta.real() != 0 && out.is_none()) refuse("beta scales what is in out, so give out too");

  std::vector<std::int64_t> shape;
  shape.reserve(stack.size() + 2);
  shape.assign(stack.begin(), stack.end());
  MatmulShape sizes{1, 1, static_cast<std::size_t>(a.columns())};
  if (a.rank() > 1) sizes.m = shape.emplace_back(a.rows());
  if (b.rank() > 1) sizes.n = shape.emplace_back(b.columns());
  const View result = result_of(call, out, shape, a.view);
  const MatmulOptions options{.a = a.layout(),
                              .b = b.layout(),
                              .batch = count_items(stack, {}),
                              .alpha = alpha.real(),
                              .beta = beta.real(),
                              .bias = offsets.items,
                              .activation = static_cast<Activation>(activation.choice(kActivations)),
                              .plain = plain.truth(),
                              .on = call.on()};
  call.run([&] { matmul(a.view.items, b.view.items, result.items, sizes, options); });
  return result.object;
}

using OnMatrix = void (*)(const Input&, const Output&, MatrixShape, const On&);

/// The result has those axes of the matrix.
template <OnMatrix kWork, int... kAxes>
nb::object on_matrix(Call& call, Given x, Given out) {
  const View in = call.input(x);
  const MatrixShape shape = matrix(in, x);
  const View result = result_of(call, out, std::array{in.shape[kAxes]...}, in);
  call.run([&] { kWork(in.items, result.items, shape, call.on()); });
  return result.object;
}

// ---- Distances.

struct Points {
  View queries;
  View train;
  std::size_t dimensions;

  Points(Call& call, Given first, Given second)
      : queries(call.input(first)), train(call.input(second)), dimensions(matrix(queries, first).columns) {
    if (const std::size_t others = matrix(train, second).columns; others != dimensions) {
      refuse("the queries have " + to_string(dimensions) + " coordinates, but train has " + to_string(others));
    }
  }
};

DistanceOptions distance_options(const Call& call, Given squared) {
  return {squared.truth() ? Metric::SquaredEuclidean : Metric::Euclidean, call.on()};
}

nb::object call_pairwise_distance(Call& call, Given queries, Given train, Given squared, Given out) {
  const Points in(call, queries, train);
  const View result = result_of(call, out, Extents{in.queries.shape[0], in.train.shape[0]}, in.queries);
  const DistanceOptions options = distance_options(call, squared);
  call.run([&] { pairwise_distance(in.queries.items, in.train.items, result.items, in.dimensions, options); });
  return result.object;
}

nb::object call_nearest_neighbours(Call& call, Given queries, Given train, Given k, Given squared) {
  const Points in(call, queries, train);
  const std::int64_t count = k.size();
  if (count > in.train.shape[0]) {
    refuse("k is " + to_string(count) + ", but train has " + to_string(in.train.shape[0]) + " points");
  }
  const View indices = call.fresh(Extents{in.queries.shape[0], count}, Dtype::integer());
  const View distances = call.fresh(indices.shape, in.queries.dtype);
  const DistanceOptions options = distance_options(call, squared);
  call.run([&] {
    nearest_neighbours(in.queries.items, in.train.items, indices.items, distances.items, in.dimensions, count, options);
  });
  return nb::make_tuple(indices.object, distances.object);
}

// ---- Particles.

nb::object make_grid(Call& call, Given positions, Given radius) {
  const View points = call.input(positions);
  const GridOptions options{matrix(points, positions).columns, call.on()};
  const double reach = radius.real();
  std::optional<NeighbourGrid> grid;
  call.run([&] { grid.emplace(points.items, reach, options); });
  return nb::cast(std::move(*grid));
}

nb::object update_grid(Call& call, Given cells, Given positions) {
  const auto& grid = nb::cast<const NeighbourGrid&>(cells.object);
  call.prefer(grid.buffer().device());
  const View points = call.input(positions);
  if (points.shape.size() > 1 && matrix(points, positions).columns != grid.dimensions()) {
    refuse("the grid's points have " + to_string(grid.dimensions()) + " coordinates, but 'positions' has the shape " +
           shape_text(points.shape));
  }
  call.run([&] { grid.update(points.items, call.on()); });
  return nb::none();
}

nb::object call_sph_density(Call& call, Given positions, Given masses, Given h, Given kernel, Given out) {
  const NeighbourGrid* grid = nullptr;
  if (nb::try_cast(positions.object, grid, false) && grid) call.prefer(grid->buffer().device());
  if (grid ? !h.is_none() && h.real() != grid->radius() : h.is_none()) {
    refuse("positions need an h, and a grid has its own");
  }
  const double radius = grid ? grid->radius() : h.real();
  const View points = grid ? View() : call.input(positions);
  const View weights = call.input(masses);
  const View result = result_of(call, out, std::array{weights.size()}, weights);
  const SphOptions options{static_cast<SphKernel>(kernel.choice(kSphKernels)),
                           grid ? grid->dimensions() : matrix(points, positions).columns, call.on()};
  call.run([&] {
    grid ? sph_density(*grid, weights.items, result.items, options)
         : sph_density(points.items, weights.items, result.items, radius, options);
  });
  return result.object;
}

}  // namespace

void bind_numeric(nb::module_& module) {
  implement("matmul", call_matmul);
  implement("transpose", on_matrix<transpose, 1, 0>);
  implement("row_sums", on_matrix<row_sums, 0>);
  implement("column_sums", on_matrix<column_sums, 1>);
  implement("pairwise_distance", call_pairwise_distance);
  implement("nearest_neighbours", call_nearest_neighbours);
  implement("make_grid", make_grid);
  implement("update_grid", update_grid);
  implement("sph_density", call_sph_density);

  nb::class_<NeighbourGrid>(module, "NeighbourGrid")
      .def(nb::init<const NeighbourGrid&>())
      .def_prop_ro("shape", [](const NeighbourGrid& grid) { return std::pair(grid.size(), grid.dimensions()); })
      .def_prop_ro("radius", &NeighbourGrid::radius)
      .def_prop_ro("device", [](const NeighbourGrid& grid) { return grid.buffer().device(); });
  module.def("grid_memory", [](const NeighbourGrid& grid) { return grid.buffer(); });
  module.def("grid_order", [](const NeighbourGrid& grid) -> AnyBuffer { return grid.order(); }, Unlocked());
  module.def("grid_source", &NeighbourGrid::source);
}

}  // namespace lanewise::python
