// One output an invocation, with tiles in workgroup memory. n is a multiple of the tile.
const TILE = 16u;

struct Params { n: u32 }

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

var<workgroup> a_tile: array<array<f32, TILE>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn matmul_tiled(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) t: vec3u) {
  let n = params.n;
  var sum = 0.0;
  for (var start = 0u; start < n; start += TILE) {
    a_tile[t.y][t.x] = a[id.y * n + start + t.x];
    b_tile[t.y][t.x] = b[(start + t.y) * n + id.x];
    workgroupBarrier();
    for (var k = 0u; k < TILE; k++) {
      sum += a_tile[t.y][k] * b_tile[k][t.x];
    }
    workgroupBarrier();
  }
  c[id.y * n + id.x] = sum;
}
