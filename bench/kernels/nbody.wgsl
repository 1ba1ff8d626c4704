// The pull of all bodies on each, a tile at a time. A body is a position and a mass; n is a multiple of the tile.
const TILE = 256u;

struct Params { n: u32, softening: f32 }

@group(0) @binding(0) var<storage, read> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> pulls: array<vec4f>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> tile: array<vec4f, TILE>;

@compute @workgroup_size(TILE)
fn nbody(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
  let own = bodies[id.x].xyz;
  var pull = vec3f(0.0);
  for (var start = 0u; start < params.n; start += TILE) {
    tile[t] = bodies[start + t];
    workgroupBarrier();
    for (var j = 0u; j < TILE; j++) {
      let other = tile[j];
      let d = other.xyz - own;
      let inverse = inverseSqrt(dot(d, d) + params.softening);
      pull += d * (other.w * inverse * inverse * inverse);
    }
    workgroupBarrier();
  }
  pulls[id.x] = vec4f(pull, 0.0);
}
