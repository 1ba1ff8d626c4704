// Each workgroup counts its share in workgroup memory, then adds its counts to the whole.
struct Params { n: u32 }

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> counts: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn histogram(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32,
             @builtin(num_workgroups) groups: vec3u) {
  atomicStore(&counts[t], 0u);
  workgroupBarrier();
  for (var i = id.x; i < params.n; i += groups.x * 256u) {
    atomicAdd(&counts[values[i] >> 24u], 1u);
  }
  workgroupBarrier();
  atomicAdd(&bins[t], atomicLoad(&counts[t]));
}
