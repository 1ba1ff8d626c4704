// Each workgroup sums its part with a tree in workgroup memory.
struct Params { n: u32 }

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> partial: array<f32, 256>;

@compute @workgroup_size(256)
fn reduce(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32,
          @builtin(workgroup_id) group: vec3u) {
  var value = 0.0;
  if id.x < params.n {
    value = values[id.x];
  }
  partial[t] = value;
  workgroupBarrier();
  for (var stride = 128u; stride > 0u; stride >>= 1u) {
    if t < stride {
      partial[t] += partial[t + stride];
    }
    workgroupBarrier();
  }
  if t == 0u {
    sums[group.x] = partial[0];
  }
}
