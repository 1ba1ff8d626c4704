// Two galaxies pass each other, and the tide draws their discs out into spiral arms, a bridge and tails.
// Each star feels the two cores, as in Toomre and Toomre's restricted three-body model.

const MASSES = vec2f(1.0, 0.55);
const SOFTENING = 0.05;
const STEPS = 200;
const DT = 0.07;
const VIEW = 9.6;
const CENTRE = vec2f(0.0, 0.0);

struct Picture { side: u32, stars: u32 }

var<immediate> picture: Picture;
@group(0) @binding(0) var<storage, read_write> light: array<atomic<u32>>;  // old and young stars, for each pixel
@group(0) @binding(1) var<storage, read_write> pixels: array<u32>;

struct Body { position: vec3f, velocity: vec3f }

fn random(state: ptr<function, u32>) -> f32 {
  *state = *state * 747796405u + 2891336453u;
  let word = ((*state >> ((*state >> 28u) + 4u)) ^ *state) * 277803737u;
  return f32(((word >> 22u) ^ word) >> 8u) / 16777216.0;
}

fn pull(towards: vec3f, mass: f32) -> vec3f {
  let inverse = inverseSqrt(dot(towards, towards) + SOFTENING);
  return towards * (mass * inverse * inverse * inverse);
}

// A circular orbit around a core, in a disc that leans by `tilt`.
fn orbit(mass: f32, radius: f32, angle: f32, tilt: f32) -> Body {
  let disc = mat2x3f(vec3f(1.0, 0.0, 0.0), vec3f(0.0, cos(tilt), sin(tilt)));
  let outwards = vec2f(cos(angle), sin(angle));
  let position = disc * outwards * radius;
  let speed = sqrt(radius * length(pull(position, mass)));
  return Body(position, disc * vec2f(-outwards.y, outwards.x) * speed);
}

fn shine(position: vec2f, kind: u32, amount: f32) {
  let at = ((position - CENTRE) / VIEW + 0.5) * f32(picture.side);
  if all(at >= vec2f(0.0)) && all(at < vec2f(f32(picture.side))) {
    atomicAdd(&light[2u * (u32(at.y) * picture.side + u32(at.x)) + kind], u32(amount));
  }
}

@compute @workgroup_size(64)
fn simulate(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= picture.stars {
    return;
  }
  var seed = id.x * 2654435761u;
  let in_first = id.x % 8u < 5u;
  let reach = random(&seed);
  let radius = select(1.0, 1.35, in_first) * (0.02 + pow(reach, 0.85));
  var star = orbit(select(MASSES.y, MASSES.x, in_first), radius, 6.2831853 * random(&seed), select(0.6, 0.15, in_first));
  star.velocity += 0.05 * (vec3f(random(&seed), random(&seed), random(&seed)) - 0.5);

  // From the first core to the second. Their centre of mass stays at the origin.
  var gap = Body(vec3f(0.6, -4.6, 0.0), vec3f(0.42, 0.47, 0.0));
  let shares = vec2f(-MASSES.y, MASSES.x) / (MASSES.x + MASSES.y);
  let share = select(shares.y, shares.x, in_first);
  star = Body(star.position + share * gap.position, star.velocity + share * gap.velocity);

  for (var step = 0; step < STEPS; step++) {
    gap.position += 0.5 * DT * gap.velocity;
    star.position += 0.5 * DT * star.velocity;
    gap.velocity -= DT * pull(gap.position, MASSES.x + MASSES.y);
    star.velocity += DT * (pull(shares.x * gap.position - star.position, MASSES.x) +
                           pull(shares.y * gap.position - star.position, MASSES.y));
    gap.position += 0.5 * DT * gap.velocity;
    star.position += 0.5 * DT * star.velocity;
  }
  // Most stars are faint, and those near a core are old.
  shine(star.position.xy, u32(random(&seed) < 1.5 * reach - 0.1), 16.0 + 400.0 * pow(random(&seed), 200.0));
}

@compute @workgroup_size(16, 16)
fn develop(@builtin(global_invocation_id) id: vec3u) {
  let side = i32(picture.side);
  if any(vec2i(id.xy) >= vec2i(side)) {
    return;
  }
  // A sharp core with a soft glow around it.
  var seen = vec2f(0.0);
  for (var dy = -3; dy <= 3; dy++) {
    for (var dx = -3; dx <= 3; dx++) {
      let at = clamp(vec2i(id.xy) + vec2i(dx, dy), vec2i(0), vec2i(side - 1));
      let index = 2 * (at.y * side + at.x);
      let spread = 1.0 + f32(dx * dx + dy * dy);
      seen += vec2f(f32(atomicLoad(&light[index])), f32(atomicLoad(&light[index + 1]))) / (spread * sqrt(spread));
    }
  }
  let exposure = 0.0009 * f32(side * side) / f32(picture.stars);
  let colour = exposure * (seen.x * vec3f(1.0, 0.55, 0.22) + seen.y * vec3f(0.3, 0.52, 1.1));
  let shown = pow(colour / (1.0 + colour), vec3f(0.7)) + vec3f(0.01, 0.012, 0.035);
  pixels[id.y * picture.side + id.x] = pack4x8unorm(vec4f(shown, 1.0));
}
