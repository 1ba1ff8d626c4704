// A *party* of neighbours in the grid's order searches as one, so each candidate is loaded once for all of them. On a
// GPU it is the EACH particles of one thread. On the CPU it is a workgroup, whose lanes then never part.
#include "common/group.cuh"
#include "particles/points.cuh"

constexpr u32 kParty = EACH * SHARERS;
/// NVIDIA's Vulkan driver spends an instruction on each negation, so there squares are added and not subtracted.
constexpr T kSign = ON_GPU && !ON_CUDA ? -1 : 1;

DEVICE T cube(T x) { return x * x * x; }

/// For a number that is at most 1. In f32 it costs CUDA nothing.
DEVICE T at_least_zero(T x) { return sizeof(T) == 4 && ON_CUDA ? __saturatef(x) : fmax(x, T(0)); }

/// Lengths are multiplied by a power of two, which is exact, so that the radius lies between 1/2 and 1.
struct Units {
  DEVICE Units(T scale, T own_radius) : scale(scale), radius(own_radius * scale), inverse(1 / radius) {}

  /// What the squared distance leaves of the squared radius, times `kSign`.
  DEVICE T rest_of_square(T dx, T dy, T dz) const {
    if (kSign < 0) return fmin(fma(dz, dz, fma(dy, dy, fma(dx, dx, -radius * radius))), T(0));
    return at_least_zero(radius * radius - dx * dx - dy * dy - dz * dz);
  }

  /// KERNEL is a `lanewise::SphKernel`.
  DEVICE T add_weight(T sum, T mass, T dx, T dy, T dz) const {
    if (KERNEL < 2) {
      const T rest = rest_of_square(dx, dy, dz);
      return sum + mass * rest * (KERNEL == 0 ? rest : rest * rest);
    }
    const T q = sqrt(dx * dx + dy * dy + dz * dz) * inverse;
    const T rest = at_least_zero(1 - q);
    if (KERNEL == 2) return sum + mass * cube(rest);
    if (KERNEL == 3) return sum + mass * (cube(rest) - 4 * cube(at_least_zero(T(0.5) - q)));
    return sum + mass * cube(rest) * rest * (5 - 4 * rest);
  }

  /// What the weights must be divided by.
  DEVICE T excess() const {
    return KERNEL == 0 ? radius * radius * (radius * radius) : KERNEL == 1 ? cube(kSign * radius * radius) : 1;
  }

  T scale;
  T radius;
  T inverse;
};

/// A party that straddles two rows, or a long gap, searches in turns. These are the slots of one turn, and the box
/// around them.
struct Company {
  DEVICE Company(const Grid& grid, const Point* points, u32 first, u32 limit)
      : end(first + 1), low(load_point(points + first)), high(low) {
    const T row = floor(low.y * grid.scale);
    const T plane = floor(low.z * grid.scale);
    for (; end < limit; ++end) {
      const Point point = load_point(points + end);
      const Point lower = lowest(low, point);
      const Point higher = highest(high, point);
      const bool in_row = floor(point.y * grid.scale) == row && floor(point.z * grid.scale) == plane;
      if (!in_row || higher.x - lower.x > 4 * grid.radius) break;
      low = lower;
      high = higher;
    }
  }

  u32 end;
  Point low;
  Point high;
};

/// For the rare particle whose quick sum is NaN: its scaled place overflows, or a mass that it met is not finite.
DEVICE T sum_with_care(const Grid& grid, const Point* points, const Units& units, Point own) {
  T sum = 0;
  grid.for_each_span(own, own, [&](u32 first, u32 end) {
#pragma unroll 1
    for (u32 slot = first; slot < end; ++slot) {
      const Point other = load_point(points + slot);
      const T dx = (other.x - own.x) * units.scale, dy = (other.y - own.y) * units.scale,
              dz = (other.z - own.z) * units.scale;
      if (dx * dx + dy * dy + dz * dz < units.radius * units.radius) {
        sum = units.add_weight(sum, other.mass, dx, dy, dz);
      }
    }
  });
  return sum;
}

/// A thread's particles, and their sums over the candidates that it has met.
struct Members {
  DEVICE Members(const Point* points, u32 first, u32 limit, T scale) {
    UNROLL for (u32 i = 0; i < EACH; ++i) {
      const Point point = load_point(points + min(first + i, limit - 1));
      places[i] = {point.x * scale, point.y * scale, point.z * scale};
      sums[i] = 0 * (places[i].x + places[i].y + places[i].z);
    }
  }

  DEVICE void meet(Point other, const Units& units) {
    const auto way = [&](T to, T from) { return ON_GPU ? fma(to, units.scale, -from) : to * units.scale - from; };
    UNROLL for (u32 i = 0; i < EACH; ++i) {
      sums[i] = units.add_weight(sums[i], other.mass, way(other.x, places[i].x), way(other.y, places[i].y),
                                 way(other.z, places[i].z));
    }
  }

  /// Some lane of a GPU's warp needs every load of the last turn, so there those past the end only lose their mass.
  DEVICE void meet_all(const Point* from, i32 left, const Units& units) {
#pragma unroll 1
    for (; left >= (ON_GPU ? 1 : AT_ONCE); left -= AT_ONCE, from += AT_ONCE) {
      Point others[AT_ONCE];
      UNROLL for (i32 i = 0; i < AT_ONCE; ++i) others[i] = load_point(from + i);
      UNROLL for (i32 i = 0; i < AT_ONCE; ++i) {
        if (i != 0 && i >= left) others[i].mass = 0;
        meet(others[i], units);
      }
    }
    UNROLL for (i32 i = 0; i < AT_ONCE - 1; ++i) {
      if (i < left) meet(load_point(from + i), units);
    }
  }

  Point places[EACH];
  T sums[EACH];
};

struct Slots {
  u32 first;
  u32 limit;
};

/// A second turn for one lane would hold up its whole warp. So the warp's last lane has no party of its own, and takes
/// the rest of the first that straddles.
DEVICE Slots party_of_lane(const Grid& grid, const Point* points) {
  const bool is_spare = lane() == kWarp - 1;
  const u32 first = (global_id_x - global_id_x / kWarp) * EACH;
  const u32 limit = is_spare ? first : min(first + EACH, grid.size);
  const u32 end = first < limit ? Company(grid, points, first, limit).end : limit;
  const u32 rest = warp_min(end < limit ? end : ~0u);
  if (is_spare && rest != ~0u) return {rest, min(rest - rest % EACH + EACH, grid.size)};
  return {first, end == rest ? end : limit};
}

/// Each sum is multiplied by `factor`, and by `1 / h` as often as `powers` says.
__global__ __launch_bounds__(THREADS, 32 / sizeof(T)) void density(const Grid* grid, const Point* points, T* out,
                                                                   T scale, T factor, u32 powers) {
  const auto [party, limit] = SHARERS == 1 ? party_of_lane(*grid, points)
                                           : Slots{blockIdx.x * kParty, min((blockIdx.x + 1) * kParty, grid->size)};
  const u32 own = party + threadIdx.x % SHARERS * EACH;
  const Units units(scale, grid->radius);
  for (u32 first = party; first < limit;) {
    const Company company(*grid, points, first, limit);
    Members members(points, own, limit, scale);
    grid->for_each_span(company.low, company.high,
                        [&](u32 slot, u32 end) { members.meet_all(points + slot, end - slot, units); });
    UNROLL for (u32 i = 0; i < EACH; ++i) {
      if (own + i < first || own + i >= company.end) continue;
      T sum = members.sums[i];
      if (sum != sum) sum = sum_with_care(*grid, points, units, load_point(points + own + i));
      sum /= units.excess();
#pragma unroll 1
      for (u32 power = 0; power < powers; ++power) sum *= grid->scale;
      out[grid->index_at(own + i)] = factor * sum;
    }
    first = company.end;
  }
}
