// What the kernels of particles share.
#include "particles/search.cuh"

using Grid = lanewise::Grid<T>;
using Point = lanewise::Point<T>;
using Vector = T __attribute__((ext_vector_type(4), aligned(16)));

DEVICE Point load_point(const Point* from) {
  const Vector vector = *(const Vector*)from;
  return {vector.x, vector.y, vector.z, vector.w};
}

DEVICE void store_point(Point* to, Point point) { *(Vector*)to = {point.x, point.y, point.z, point.mass}; }

DEVICE Point lowest(Point a, Point b) { return {fmin(a.x, b.x), fmin(a.y, b.y), fmin(a.z, b.z)}; }
DEVICE Point highest(Point a, Point b) { return {fmax(a.x, b.x), fmax(a.y, b.y), fmax(a.z, b.z)}; }
