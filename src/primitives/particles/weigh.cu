// Gives a copy of the sorted points their masses.
#include "particles/points.cuh"

__global__ void weigh(const Grid* grid, const T* masses, Point* weighed) {
  const bool every_position_is_finite = grid->first_bad == ~0u;
  assert(every_position_is_finite);
  if (global_id_x >= grid->size) return;
  Point point = load_point(grid->points() + global_id_x);
  point.mass = masses[grid->index_at(global_id_x)];
  store_point(weighed + global_id_x, point);
}
