// A *party* of neighbours in the grid's order searches as one, so each candidate is loaded once for all of them. On a
// GPU it is the EACH particles of one thread. On the CPU it is a workgroup, whose lanes then never part.
#include "particles/points.cuh"

constexpr u32 kParty = EACH * SHARERS;

DEVICE T cube(T x) { return x * x * x; }

/// For a number that is at most 1. In f32 it costs NVIDIA's GPUs nothing.
DEVICE T at_least_zero(T x) { return sizeof(T) == 4 && ON_GPU ? __saturatef(x) : fmax(x, T(0)); }

/// Lengths are multiplied by a power of two, which is exact, so that the radius lies between 1/2 and 1.
struct Units {
  DEVICE Units(T scale, T own_radius) : scale(scale), radius(own_radius * scale), inverse(1 / radius) {}

  /// KERNEL is a `lanewise::SphKernel`.
  DEVICE T add_weight(T sum, T mass, T dx, T dy, T dz) const {
    if (KERNEL < 2) {
      const T rest = at_least_zero(radius * radius - dx * dx - dy * dy - dz * dz);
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
    return KERNEL == 0 ? radius * radius * (radius * radius) : KERNEL == 1 ? cube(radius * radius) : 1;
  }

  T scale;
  T radius;
  T inverse;
};

/// The slots that can search together, from one on, and the box around them.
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
      if (dx * dx + dy * dy + dz * dz < units.radius * units.radius)
        sum = units.add_weight(sum, other.mass, dx, dy, dz);
    }
  });
  return sum;
}

/// Each sum is multiplied by `factor`, and by `1 / h` as often as `powers` says.
__global__ __launch_bounds__(THREADS, RESIDENT) void density(const Grid* grid, const Point* points, T* out, T scale,
                                                             T factor, u32 powers) {
  const u32 party = (SHARERS == 1 ? u32(global_id_x) / SPLIT : blockIdx.x) * kParty;
  const u32 limit = min(party + kParty, grid->size);
  const u32 own = party + threadIdx.x % SHARERS * EACH;
  const u32 part = threadIdx.x % SPLIT;
  const Units units(scale, grid->radius);
  if (party >= limit) return;
  Point places[EACH];
  UNROLL for (u32 i = 0; i < EACH; ++i) {
    const Point point = load_point(points + min(own + i, limit - 1));
    places[i] = {point.x * scale, point.y * scale, point.z * scale};
  }

  for (u32 first = party; first < limit;) {
    const Company company(*grid, points, first, limit);
    T sums[EACH];
    UNROLL for (u32 i = 0; i < EACH; ++i) sums[i] = 0 * (places[i].x + places[i].y + places[i].z);
    const auto add = [&](Point other) {
      UNROLL for (u32 i = 0; i < EACH; ++i) {
        const auto from = [&](T there, T here) { return ON_GPU ? fma(there, scale, -here) : there * scale - here; };
        sums[i] = units.add_weight(sums[i], other.mass, from(other.x, places[i].x), from(other.y, places[i].y),
                                   from(other.z, places[i].z));
      }
    };
    grid->for_each_span(company.low, company.high, [&](u32 slot, u32 end) {
      const Point* from = points + (slot + part);
      i32 left = end - slot - part;
#pragma unroll 1
      for (; left > (AT_ONCE - 1) * SPLIT; left -= AT_ONCE * SPLIT, from += AT_ONCE * SPLIT) {
        UNROLL for (i32 j = 0; j < AT_ONCE; ++j) add(load_point(from + j * SPLIT));
      }
      UNROLL for (i32 j = 0; j < AT_ONCE - 1; ++j) {
        if (j * SPLIT < left) add(load_point(from + j * SPLIT));
      }
    });
    // Each exchange halves the sums that a lane holds, until it has those of its own particles.
    constexpr u32 kKept = EACH / SPLIT;
    UNROLL for (u32 gap = SPLIT / 2; gap != 0; gap /= 2) {
      const bool upper = (part & gap) != 0;
      const u32 members = ((1 << SPLIT) - 1) << (threadIdx.x % 32 - part);
      UNROLL for (u32 i = 0; i < gap * kKept; ++i) {
        const T low = sums[i], high = sums[i + gap * kKept];
        sums[i] = (upper ? high : low) + __shfl_xor_sync(members, upper ? low : high, gap);
      }
    }
    UNROLL for (u32 i = 0; i < kKept; ++i) {
      const u32 slot = own + part * kKept + i;
      if (slot < first || slot >= company.end) continue;
      T sum = sums[i] == sums[i] ? sums[i] : sum_with_care(*grid, points, units, load_point(points + slot));
      sum /= units.excess();
#pragma unroll 1
      for (u32 power = 0; power < powers; ++power) sum *= grid->scale;
      out[grid->index_at(slot)] = factor * sum;
    }
    first = company.end;
  }
}
