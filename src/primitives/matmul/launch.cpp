// Issues the kernels of a product's plan.
#include "primitives/common/tiles.hpp"
#include "primitives/matmul/plan.hpp"

namespace lanewise::primitives {
namespace {

/// Where sums go, and what is done to them on the way.
struct Destination {
  AnyBuffer c;
  Strides strides;
  double alpha = 1;
  double beta = 0;
  std::optional<AnyBuffer> bias;
  Activation activation = Activation::None;
};

class Launcher {
 public:
  Launcher(Call& call, const MatmulProblem& problem, const MatmulPlan& plan)
      : call_(call),
        problem_(problem),
        plan_(plan),
        product_(plan_.product),
        a_(storage_of(problem.a, product_.a, problem.a_contiguous, product_.m)),
        b_(storage_of(problem.b, product_.b, problem.b_contiguous, product_.n)) {}

  void run() {
    const Destination result{problem_.c, product_.c, problem_.alpha, problem_.beta, problem_.bias, problem_.activation};
    if (product_.slices == 1) return multiply(result);
    const std::uint64_t size = std::uint64_t{product_.m} * product_.n;
    const AnyBuffer parts = call_.scratch(problem_.type, size * product_.jobs);
    multiply({parts, {product_.n, size}});
    KernelSpec spec = spec_for("matmul/join.cu", plan_.tile, result, /*reads_operands=*/false);
    spec.define("AT_ONCE", product_.slices <= 4 ? 4 : product_.slices <= 32 ? 8 : 32);
    launch(spec, threads(size * product_.jobs / product_.slices), result, parts);
  }

 private:
  Storage storage_of(const AnyBuffer& buffer, Strides strides, bool contiguous, std::uint32_t lines) const {
    return {contiguous, allows_wide_access(buffer, {strides.row, strides.batch, contiguous ? product_.k : lines})};
  }

  KernelSpec spec_for(std::string_view file, const Tile& tile, const Destination& to, bool reads_operands) const {
    KernelSpec spec =
        tile_kernel(call_, file, problem_.type, tile, reads_operands ? a_ : Storage{}, reads_operands ? b_ : Storage{});
    spec.define("C_WIDE", allows_wide_access(to.c, {to.strides.row, to.strides.batch, product_.n}));
    spec.define("HAS_BETA", to.beta != 0).define("HAS_BIAS", to.bias.has_value());
    spec.define("ACTIVATION", static_cast<int>(to.activation));
    return spec;
  }

  template <typename... Sources>
  void launch(const KernelSpec& spec, const Grid& grid, const Destination& to, const Sources&... sources) {
    Product product = product_;
    product.c = to.strides;
    call_.run(call_.kernel(spec), grid, sources..., to.c, untyped(to.bias), real_of(problem_.type, to.alpha),
              real_of(problem_.type, to.beta), product);
  }

  std::uint64_t tiles(const Tile& tile) const { return tile.count_in(product_.m, product_.n) * product_.jobs; }

  void multiply_plainly(const Tile& tile, const Destination& to, const Argument& verdicts) {
    KernelSpec spec = spec_for("matmul/plain.cu", tile, to, /*reads_operands=*/true);
    spec.define("AFTER_SPLIT", plan_.splits()).define("DOUBLE_UNITS", plan_.method == Method::DoubleUnits);
    launch(spec, groups(tiles(tile)).block(tile.threads()), to, problem_.a, problem_.b, verdicts);
  }

  void multiply_directly(const Destination& to) {
    KernelSpec spec = spec_for("matmul/direct.cu", plan_.tile, to, /*reads_operands=*/true);
    spec.define("THREADS", kDirectThreads).define("SHARERS", plan_.sharers).define("ALONG", plan_.along);
    launch(spec, groups(pieces_in(tiles(plan_.tile), kDirectThreads / plan_.sharers)).block(kDirectThreads), to,
           problem_.a, problem_.b);
  }

  void multiply(const Destination& to) {
    if (plan_.method == Method::Direct) return multiply_directly(to);
    if (!plan_.splits()) return multiply_plainly(plan_.tile, to, nullptr);
    const bool warpgroups = plan_.method == Method::Warpgroups;
    const std::uint64_t lines = split_lines(product_);
    const AnyBuffer halves = call_.scratch(Scalar::U32, lines * split_depth(product_)).as({});
    const AnyBuffer unscales = call_.scratch(Scalar::F32, lines);
    const AnyBuffer verdicts = call_.scratch(Scalar::U64, lines / kPanelLines).as({});

    KernelSpec split = tile_kernel(call_, "matmul/split.cu", Scalar::F32, plan_.fallback, a_, b_);
    split.define("SPLIT_THREADS", plan_.split_threads).define("WARPGROUPS", warpgroups);
    call_.run(call_.kernel(split), groups(lines / kPanelLines).block(plan_.split_threads), problem_.a, problem_.b,
              halves, unscales, verdicts, product_);

    const Tile& tile = plan_.tile;
    const std::uint64_t staying = std::min<std::uint64_t>(tiles(tile), multiprocessors_of(call_.device().info()));
    launch(spec_for(warpgroups ? "matmul/warpgroups.cu" : "matmul/warps.cu", tile, to, /*reads_operands=*/false),
           warpgroups ? groups(staying).block(tile.threads() + 32) : groups(tiles(tile)).block(tile.threads()), to,
           halves, unscales, verdicts);
    multiply_plainly(plan_.fallback, to, verdicts);
  }

  Call& call_;
  const MatmulProblem& problem_;
  const MatmulPlan& plan_;
  const Product& product_;
  Storage a_;
  Storage b_;
};

}  // namespace

void run_plan(Call& call, const MatmulProblem& problem, const MatmulPlan& plan) { Launcher(call, problem, plan).run(); }

void multiply_with_kernels(Call& call, const MatmulProblem& problem) {
  run_plan(call, problem, plan_product(call.device().info(), problem));
}

}  // namespace lanewise::primitives
