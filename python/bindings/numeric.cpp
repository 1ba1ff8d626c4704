#include "lanewise/numeric.hpp"

#include "operands.hpp"

namespace lanewise::python {
namespace {

void bind_matrices(nb::module_& module) {
  nb::enum_<Activation>(module, "Activation")
      .value("none", Activation::None)
      .value("relu", Activation::Relu)
      .value("gelu", Activation::Gelu)
      .value("silu", Activation::Silu)
      .value("sigmoid", Activation::Sigmoid)
      .value("tanh", Activation::Tanh);
  nb::class_<MatrixLayout>(module, "MatrixLayout")
      .def("__init__", [](MatrixLayout* self, bool transposed, bool shared) {
        new (self) MatrixLayout{.transposed = transposed,
                                .batch_stride = shared ? std::optional<std::size_t>(0) : std::nullopt};
      });
  nb::class_<MatmulOptions>(module, "MatmulOptions")
      .def(nb::init<>())
      .def_rw("a", &MatmulOptions::a)
      .def_rw("b", &MatmulOptions::b)
      .def_rw("batch", &MatmulOptions::batch)
      .def_rw("alpha", &MatmulOptions::alpha)
      .def_rw("beta", &MatmulOptions::beta)
      .def_rw("activation", &MatmulOptions::activation)
      .def_rw("plain", &MatmulOptions::plain);
  module.def("matmul", [](const Place& at, Items a, Items b, Items c, Items bias, std::size_t m, std::size_t n,
                          std::size_t k, MatmulOptions options) {
    options.bias = bias;
    options.on = at.on;
    at.run([&] { matmul(a, b, c, {m, n, k}, options); });
  });

  using OnMatrix = void (*)(const Input&, const Output&, MatrixShape, const On&);
  const std::pair<const char*, OnMatrix> calls[] = {
      {"transpose", transpose}, {"row_sums", row_sums}, {"column_sums", column_sums}};
  for (const auto& [name, call] : calls) {
    module.def(name, [call = call](const Place& at, Items in, Items out, std::size_t rows, std::size_t columns) {
      at.run([&] { call(in, out, {rows, columns}, at.on); });
    });
  }
}

void bind_distances(nb::module_& module) {
  static constexpr auto options = [](const Place& at, bool squared) {
    return DistanceOptions{squared ? Metric::SquaredEuclidean : Metric::Euclidean, at.on};
  };
  module.def("pairwise_distance",
             [](const Place& at, Items queries, Items train, Items out, std::size_t dimensions, bool squared) {
               at.run([&] { pairwise_distance(queries, train, out, dimensions, options(at, squared)); });
             });
  module.def("nearest_neighbours", [](const Place& at, Items queries, Items train, Items indices, Items distances,
                                      std::size_t dimensions, std::size_t k, bool squared) {
    at.run([&] { nearest_neighbours(queries, train, indices, distances, dimensions, k, options(at, squared)); });
  });
}

void bind_particles(nb::module_& module) {
  nb::class_<NeighbourGrid>(module, "NeighbourGrid")
      .def("__init__",
           [](NeighbourGrid* self, const Place& at, Items positions, double radius, std::size_t dimensions) {
             const GridOptions options{dimensions, at.on};
             new (self)
                 NeighbourGrid(blocking_result(at.device, [&] { return NeighbourGrid(positions, radius, options); }));
           })
      .def("update", [](const NeighbourGrid& grid, const Place& at,
                        Items positions) { at.run([&] { grid.update(positions, at.on); }); })
      .def("buffer", [](const NeighbourGrid& grid) { return grid.buffer(); })
      .def(
          "order", [](const NeighbourGrid& grid) -> AnyBuffer { return grid.order(); }, Unlocked())
      .def_static("source", &NeighbourGrid::source);

  nb::enum_<SphKernel>(module, "SphKernel")
      .value("quartic", SphKernel::Quartic)
      .value("poly6", SphKernel::Poly6)
      .value("spiky", SphKernel::Spiky)
      .value("cubic_spline", SphKernel::CubicSpline)
      .value("wendland", SphKernel::Wendland);
  module.def("sph_density", [](const Place& at, Items positions, Items masses, Items out, double h, SphKernel kernel,
                               std::size_t dimensions) {
    at.run([&] { sph_density(positions, masses, out, h, {kernel, dimensions, at.on}); });
  });
  module.def("grid_density", [](const Place& at, const NeighbourGrid& grid, Items masses, Items out, SphKernel kernel) {
    at.run([&] { sph_density(grid, masses, out, {.kernel = kernel, .on = at.on}); });
  });
}

}  // namespace

void bind_numeric(nb::module_& module) {
  bind_matrices(module);
  bind_distances(module);
  bind_particles(module);
}

}  // namespace lanewise::python
