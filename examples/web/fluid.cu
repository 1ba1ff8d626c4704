// Ink in water, by Stam's stable fluids. The flow lives on a coarse grid, and the ink on one that is DETAIL times finer.
// Lengths are in coarse cells, and times in frames.
constexpr int WIDTH = 256;
constexpr int HEIGHT = 144;
constexpr int DETAIL = 3;

struct Jet {
  float2 at;
  float2 push;
  float3 ink;
  float radius;
};

__constant__ Jet jets[8];

// One number for each cell of a grid that is SCALE times finer than the flow's. Its edges repeat outward.
template <int SCALE>
struct Field {
  static constexpr int W = WIDTH * SCALE;
  static constexpr int H = HEIGHT * SCALE;
  const float* cells;

  __device__ float operator()(int x, int y) const { return cells[min(max(y, 0), H - 1) * W + min(max(x, 0), W - 1)]; }

  __device__ float between(float x, float y) const {
    x = fminf(fmaxf(x, 0.0f), W - 1.001f);
    y = fminf(fmaxf(y, 0.0f), H - 1.001f);
    int corner = int(y) * W + int(x);
    float across = x - floorf(x);
    float top = cells[corner] + (cells[corner + 1] - cells[corner]) * across;
    float bottom = cells[corner + W] + (cells[corner + W + 1] - cells[corner + W]) * across;
    return top + (bottom - top) * (y - floorf(y));
  }
};

using Coarse = Field<1>;
using Fine = Field<DETAIL>;

__device__ int2 own_cell() {
  return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

// 1 at a jet's centre, and 0 or less from its radius on.
__device__ float reach(const Jet& jet, float x, float y) {
  float dx = x - jet.at.x, dy = y - jet.at.y;
  return 1.0f - (dx * dx + dy * dy) * (1.0f / (jet.radius * jet.radius));
}

__global__ void measure_swirl(const float* us, const float* vs, float* swirls) {
  auto [x, y] = own_cell();
  Coarse u{us}, v{vs};
  swirls[y * WIDTH + x] = 0.5f * (v(x + 1, y) - v(x - 1, y) - u(x, y + 1) + u(x, y - 1));
}

// Carries the flow along itself, gives back the small eddies that this smooths away, and adds the jets.
__global__ void carry_flow(const float* us, const float* vs, const float* swirls, float* new_us, float* new_vs,
                           float confinement) {
  auto [x, y] = own_cell();
  Coarse u{us}, v{vs}, swirl{swirls};
  float from_x = x - u(x, y), from_y = y - v(x, y);
  float toward_x = fabsf(swirl(x + 1, y)) - fabsf(swirl(x - 1, y));
  float toward_y = fabsf(swirl(x, y + 1)) - fabsf(swirl(x, y - 1));
  float spin = confinement * swirl(x, y) * rsqrtf(toward_x * toward_x + toward_y * toward_y + 1e-8f);
  float new_u = 0.996f * u.between(from_x, from_y) + spin * toward_y;
  float new_v = 0.996f * v.between(from_x, from_y) - spin * toward_x;
  for (const Jet& jet : jets) {
    if (float share = reach(jet, x, y); share > 0.0f) {
      new_u += (jet.push.x - new_u) * share * share * 0.5f;
      new_v += (jet.push.y - new_v) * share * share * 0.5f;
    }
  }
  new_us[y * WIDTH + x] = x == 0 || x == WIDTH - 1 ? 0.0f : new_u;
  new_vs[y * WIDTH + x] = y == 0 || y == HEIGHT - 1 ? 0.0f : new_v;
}

// One Jacobi step toward the pressure that keeps the water from bunching up.
__global__ void relax(const float* us, const float* vs, const float* pressures, float* new_pressures) {
  auto [x, y] = own_cell();
  Coarse u{us}, v{vs}, p{pressures};
  float outflow = 0.5f * (u(x + 1, y) - u(x - 1, y) + v(x, y + 1) - v(x, y - 1));
  new_pressures[y * WIDTH + x] = 0.2495f * (p(x - 1, y) + p(x + 1, y) + p(x, y - 1) + p(x, y + 1) - outflow);
}

__global__ void press(const float* us, const float* vs, const float* pressures, float* new_us, float* new_vs) {
  auto [x, y] = own_cell();
  Coarse u{us}, v{vs}, p{pressures};
  new_us[y * WIDTH + x] = u(x, y) - 0.5f * (p(x + 1, y) - p(x - 1, y));
  new_vs[y * WIDTH + x] = v(x, y) - 0.5f * (p(x, y + 1) - p(x, y - 1));
}

// `inks` holds three fields: red, green and blue.
__global__ void carry_ink(const float* us, const float* vs, const float* inks, float* new_inks) {
  constexpr int PLANE = Fine::W * Fine::H;
  auto [x, y] = own_cell();
  float coarse_x = (x - 1) * (1.0f / DETAIL), coarse_y = (y - 1) * (1.0f / DETAIL);
  float from_x = x - DETAIL * Coarse{us}.between(coarse_x, coarse_y);
  float from_y = y - DETAIL * Coarse{vs}.between(coarse_x, coarse_y);
  float ink[3];
  for (int c = 0; c < 3; ++c) ink[c] = fmaxf(0.997f * Fine{inks + c * PLANE}.between(from_x, from_y) - 2e-4f, 0.0f);
  for (const Jet& jet : jets) {
    if (float share = reach(jet, coarse_x, coarse_y); share > 0.0f) {
      ink[0] += (jet.ink.x - ink[0]) * share * share;
      ink[1] += (jet.ink.y - ink[1]) * share * share;
      ink[2] += (jet.ink.z - ink[2]) * share * share;
    }
  }
  for (int c = 0; c < 3; ++c) new_inks[c * PLANE + y * Fine::W + x] = ink[c];
}

// Lights the ink from the top left, as if it were a surface.
__global__ void paint(const float* inks, unsigned* pixels) {
  constexpr int PLANE = Fine::W * Fine::H;
  constexpr float WATER[3] = {0.0008f, 0.0012f, 0.004f};
  auto [x, y] = own_cell();
  float slope = 0.0f, depth = 0.15f;
  for (int c = 0; c < 3; ++c) {
    Fine ink{inks + c * PLANE};
    slope += ink(x, y + 1) - ink(x, y - 1) + ink(x + 1, y) - ink(x - 1, y);
    depth += ink(x, y);
  }
  float light = fminf(fmaxf(1.0f + 1.6f * slope / depth, 0.45f), 2.2f);
  unsigned pixel = 0xff000000;
  for (int c = 0; c < 3; ++c) {
    float ink = Fine{inks + c * PLANE}(x, y) * light;
    float glow = ink * ink + 0.004f * depth * depth + WATER[c];
    pixel |= int(255.0f * sqrtf(glow / (glow + 0.7f))) << 8 * c;
  }
  pixels[y * Fine::W + x] = pixel;
}
