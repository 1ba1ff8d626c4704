// A workgroup of 256 makes 64 by 64 outputs, and each invocation keeps 4 by 4 of them in registers.
const SIDE = 64u;
const DEPTH = 16u;
const EACH = 4u;

struct Params { n: u32 }

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

var<workgroup> a_tile: array<f32, SIDE * DEPTH>;
var<workgroup> b_tile: array<f32, DEPTH * SIDE>;

@compute @workgroup_size(256)
fn matmul_registers(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
  let n = params.n;
  let top = group.y * SIDE;
  let left = group.x * SIDE;
  let row = t / (SIDE / EACH) * EACH;
  let column = t % (SIDE / EACH) * EACH;
  var sums: array<array<f32, EACH>, EACH>;
  for (var start = 0u; start < n; start += DEPTH) {
    for (var step = 0u; step < SIDE * DEPTH; step += 256u) {
      let i = step + t;
      a_tile[i] = a[(top + i / DEPTH) * n + start + i % DEPTH];
      b_tile[i] = b[(start + i / SIDE) * n + left + i % SIDE];
    }
    workgroupBarrier();
    for (var k = 0u; k < DEPTH; k++) {
      var from_a: array<f32, EACH>;
      var from_b: array<f32, EACH>;
      for (var i = 0u; i < EACH; i++) {
        from_a[i] = a_tile[(row + i) * DEPTH + k];
        from_b[i] = b_tile[k * SIDE + column + i];
      }
      for (var i = 0u; i < EACH; i++) {
        for (var j = 0u; j < EACH; j++) {
          sums[i][j] += from_a[i] * from_b[j];
        }
      }
    }
    workgroupBarrier();
  }
  for (var i = 0u; i < EACH; i++) {
    for (var j = 0u; j < EACH; j++) {
      c[(top + row + i) * n + left + column + j] = sums[i][j];
    }
  }
}
