#include <array>
#include <cmath>
#include <numbers>

#include "primitives/common/checks.hpp"
#include "primitives/particles/grid.hpp"

namespace lanewise {
namespace primitives {
namespace {

/// See density.cu.
struct PartyShape {
  std::uint32_t threads;
  std::uint32_t sharers;
  std::uint32_t each;
  std::uint32_t at_once;
};

constexpr PartyShape kOnGpu{128, 1, 4, 3};
static_assert(kOnGpu.at_once <= GridShape::kSparePoints + 1);
constexpr PartyShape kOnCpu{16, 16, 1, 2};

/// π times what makes a kernel of unit radius integrate to 1: by `SphKernel` from the second on, then in 2 and in 3
/// dimensions.
constexpr std::array<std::array<double, 2>, 4> kNormalizers{{{4, 315.0 / 64}, {10, 15}, {80.0 / 7, 16}, {7, 21.0 / 2}}};

struct Particles {
  AnyBuffer masses;
  AnyBuffer out;
};

Particles check_particles(Call& call, const GridShape& shape, Named masses, Named out, SphKernel kernel) {
  if (require_type(call, masses, Types::Floats) != shape.type) {
    call.refuse(ErrorKind::ArgumentType, "'masses' must hold {}, as the positions do", to_string(shape.type));
  }
  require_same_type(call, masses, out);
  if (masses.operand.size() != shape.size) {
    call.refuse(ErrorKind::Argument, "there are {} positions of {} dimensions, but 'masses' has {} numbers", shape.size,
                shape.dimensions, masses.operand.size());
  }
  if (kernel > SphKernel::Wendland) call.refuse(ErrorKind::Argument, "'kernel' is not an SphKernel");
  return {call.input(masses), call.output(out, shape.size)};
}

void sum_densities(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& points,
                   const AnyBuffer& out, SphKernel kernel) {
  const PartyShape& party = call.on_cpu() ? kOnCpu : kOnGpu;
  const auto number = static_cast<std::size_t>(kernel);
  KernelSpec spec = kernel_of(call, "particles/density.cu", shape.type);
  spec.define("KERNEL", number).define("THREADS", party.threads);
  spec.define("SHARERS", party.sharers).define("EACH", party.each).define("AT_ONCE", party.at_once);
  const bool is_normalized = kernel != SphKernel::Quartic;
  const double factor = is_normalized ? kNormalizers[number - 1][shape.dimensions - 2] / std::numbers::pi : 1;
  // On a GPU, each warp keeps a spare lane.
  const std::uint32_t spares = call.on_cpu() ? 0 : party.threads / warp_size(call.device());
  const std::uint64_t count = pieces_in(shape.size, (party.threads - spares) * party.each);
  call.run(call.kernel(spec), groups(count).block(party.threads), words.as({}), points.as({}), out,
           real_of(shape.type, std::exp2(-std::ilogb(shape.radius) - 1)), real_of(shape.type, factor),
           is_normalized ? shape.dimensions : 0);
}

}  // namespace
}  // namespace primitives

using namespace primitives;

void sph_density(const Input& positions, const Input& masses, const Output& out, double h, const SphOptions& options) {
  const Input numbers = flattened(positions);
  Call call("sph_density", options.on, {{numbers, "positions"}, {masses, "masses"}, {out, "out"}});
  const GridShape shape = check_positions(call, {numbers, "positions"}, "h", h, options.dimensions);
  const Particles particles = check_particles(call, shape, {masses, "masses"}, {out, "out"}, options.kernel);
  if (shape.size == 0) return;
  const AnyBuffer words = call.scratch(Scalar::U32, shape.words());
  build_grid(call, shape, words, call.input({numbers, "positions"}), particles.masses);
  sum_densities(call, shape, words, words.view(shape.points_word()), particles.out, options.kernel);
  require_finite_positions(call, words);
  call.finish();
}

void sph_density(const NeighbourGrid& grid, const Input& masses, const Output& out, const SphOptions& options) {
  Call call("sph_density", options.on, {{grid.buffer(), "grid"}, {masses, "masses"}, {out, "out"}});
  const GridShape shape = shape_of(grid);
  const Particles particles = check_particles(call, shape, {masses, "masses"}, {out, "out"}, options.kernel);
  require_disjoint(call, {grid.buffer(), "grid"}, {out, "out"});
  if (shape.size == 0) return;
  const AnyBuffer words = call.input({grid.buffer(), "grid"});
  sum_densities(call, shape, words, weigh_points(call, shape, words, particles.masses), particles.out, options.kernel);
  call.finish();
}

}  // namespace lanewise
