// Searches a `lanewise::NeighbourGrid`. Users' kernels get this file as it is, so it needs no other.
//
// Space is cut into cells as high and deep as the radius, and shorter in x. A cell's bucket is a linear function of its
// place, modulo the number of buckets. So a row of cells is one span of the sorted points, and no box limits where a
// point may lie. The strides keep the rows of one search apart, so that it meets no point twice.
namespace lanewise {

template <class Real>
struct alignas(16) Point {
  Real x, y, z;
  Real mass;
};

/// The head of the grid's buffer. Each bucket's first slot follows, then `order`, then the points.
template <class Real>
struct alignas(16) Grid {
  using Cell = __lw::either<sizeof(Real) == 4, int, long long>;

  /// The index of the point in a slot.
  __device__ unsigned index_at(unsigned slot) const { return words()[order_word + slot]; }
  __device__ const Point<Real>* points() const { return (const Point<Real>*)(words() + points_word); }

  /// Calls `visit(index, dx, dy, dz, squared_distance)` for each point nearer than the radius, in a fixed order. The
  /// differences lead from the place to the point.
  template <class Visit>
  __device__ void for_each_neighbour(Real x, Real y, Real z, Visit visit) const {
    for_each_span({x, y, z}, {x, y, z}, [&](unsigned first, unsigned end) {
      for (unsigned slot = first; slot < end; ++slot) {
        const Point<Real> point = points()[slot];
        const Real dx = point.x - x, dy = point.y - y, dz = point.z - z;
        const Real squared = dx * dx + dy * dy + dz * dz;
        if (squared < radius * radius) visit(index_at(slot), dx, dy, dz, squared);
      }
    });
  }

  /// Calls `visit(first, end)` for spans of slots that hold all points within the radius of a box, and others. The box
  /// lies in one row of cells, and is at most four radii long.
  template <class Visit>
  __device__ void for_each_span(Point<Real> low, Point<Real> high, Visit visit) const {
    // A copy, which no store of the visitor's can be taken to change.
    const Grid head = *this;
    const Real z_reach = dimensions == 3 ? radius : 0;
    const unsigned x = cell_of((low.x - radius) * x_scale), width = cell_of((high.x + radius) * x_scale) - x + 1;
    const unsigned y = cell_of((low.y - radius) * scale), rows = cell_of((high.y + radius) * scale) - y + 1;
    const unsigned z = cell_of((low.z - z_reach) * scale), planes = cell_of((high.z + z_reach) * scale) - z + 1;
    // A row that passes the last bucket goes on from the first, in a trip of its own.
    for (unsigned row = 0, plane = 0, done = 0; plane < planes;) {
      const unsigned first = head.bucket_of(x + done, y + row, z + plane);
      const unsigned end = min(first + width - done, head.mask + 1);
      visit(starts()[first], starts()[end]);
      done = done + end - first == width ? 0 : done + end - first;
      row += done == 0;
      plane += row == rows;
      row = row == rows ? 0 : row;
    }
  }

  /// Never falls as `place` rises, which is all that a search needs. Where floats are farther apart than 1, each has a
  /// cell of its own.
  __device__ static Cell cell_of(Real place) {
    constexpr Real kWhole = sizeof(Real) == 4 ? 0x1p24 : 0x1p53;
    const Cell beyond = __builtin_bit_cast(Cell, fabs(place)) - __builtin_bit_cast(Cell, kWhole);
    return beyond < 0 ? Cell(floor(place)) : place < 0 ? -Cell(kWhole) - beyond : Cell(kWhole) + beyond;
  }

  __device__ unsigned bucket_of(unsigned x, unsigned y, unsigned z) const {
    return (x + y * row_stride + z * plane_stride) & mask;
  }
  __device__ const unsigned* words() const { return (const unsigned*)this; }
  __device__ const unsigned* starts() const { return words() + 16; }

  /// 0 if a position was not finite.
  unsigned size;
  unsigned dimensions;
  unsigned row_stride;
  unsigned plane_stride;
  unsigned mask;
  unsigned order_word;
  unsigned points_word;
  /// The first position that is not finite, or all ones.
  unsigned first_bad;
  Real radius;
  /// Cells in a unit of length.
  Real x_scale;
  Real scale;
};

}  // namespace lanewise
