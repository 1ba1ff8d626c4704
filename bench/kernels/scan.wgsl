// The running sums of each workgroup's part, in Hillis and Steele's steps.
struct Params { n: u32 }

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> running: array<u32, 256>;

@compute @workgroup_size(256)
fn scan(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
  if id.x < params.n {
    running[t] = values[id.x];
  }
  workgroupBarrier();
  for (var offset = 1u; offset < 256u; offset <<= 1u) {
    var before = 0u;
    if t >= offset {
      before = running[t - offset];
    }
    workgroupBarrier();
    running[t] += before;
    workgroupBarrier();
  }
  if id.x < params.n {
    sums[id.x] = running[t];
  }
}
