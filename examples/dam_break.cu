// One step of nearly incompressible water in a tank, in metres and seconds. It follows the neighbour grid's own source.
struct Water {
  float mass, rest_density, sound_speed, step;
  float tank_width, tank_height;
};

// A surface has too few neighbours, and must not pull because of it.
__device__ float pressure_over_square(Water water, float density) {
  return water.sound_speed * water.sound_speed * fmaxf(density - water.rest_density, 0) / (density * density);
}

__global__ void accelerate(const lanewise::Grid<float>* grid, const float* densities, const float2* velocities,
                           float2* accelerations, Water water) {
  const unsigned slot = global_id_x;
  if (slot >= grid->size) return;
  const unsigned i = grid->index_at(slot);
  const auto place = grid->points()[slot];
  const float2 velocity = velocities[i];
  const float own_pressure = pressure_over_square(water, densities[i]);
  const float h = grid->radius;
  float2 sum = {0, -9.81f};
  grid->for_each_neighbour(place.x, place.y, 0, [&](unsigned j, float dx, float dy, float, float squared) {
    // Monaghan's viscosity acts between particles that approach each other.
    const float approach = fmaxf((velocity.x - velocities[j].x) * dx + (velocity.y - velocities[j].y) * dy, 0);
    const float viscosity = 0.03f * water.sound_speed * h * approach / (squared + 0.003f * h * h) / water.rest_density;
    // The slope of Wendland's kernel, over the distance.
    const float rest = 1 - sqrtf(squared) / h;
    const float slope = 140 / 3.14159265f * rest * rest * rest / (h * h * h * h);
    const float push = water.mass * (own_pressure + pressure_over_square(water, densities[j]) + viscosity) * slope;
    sum.x -= push * dx;
    sum.y -= push * dy;
  });
  accelerations[i] = sum;
}

// The walls are stiff springs.
__device__ void advance(float& place, float& velocity, float acceleration, float wall, float step) {
  const float inside_wall = fminf(place, 0) + fmaxf(place - wall, 0);
  velocity += step * acceleration - 0.2f * inside_wall / step;
  place += step * velocity;
}

__global__ void move(float2* positions, float2* velocities, const float2* accelerations, unsigned count, Water water) {
  const unsigned i = global_id_x;
  if (i >= count) return;
  advance(positions[i].x, velocities[i].x, accelerations[i].x, water.tank_width, water.step);
  advance(positions[i].y, velocities[i].y, accelerations[i].y, water.tank_height, water.step);
}
