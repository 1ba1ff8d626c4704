// A workgroup takes a row: its maximum, then the sum of exponentials, then the shares.
struct Params { width: u32 }

@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read_write> shares: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

var<workgroup> partial: array<f32, 256>;

@compute @workgroup_size(256)
fn softmax(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
  let width = params.width;
  let row = group.x * width;

  var most = -3.4e38f;
  for (var i = t; i < width; i += 256u) {
    most = max(most, scores[row + i]);
  }
  partial[t] = most;
  workgroupBarrier();
  for (var stride = 128u; stride > 0u; stride >>= 1u) {
    if t < stride {
      partial[t] = max(partial[t], partial[t + stride]);
    }
    workgroupBarrier();
  }
  most = partial[0];
  workgroupBarrier();

  var sum = 0.0;
  for (var i = t; i < width; i += 256u) {
    sum += exp(scores[row + i] - most);
  }
  partial[t] = sum;
  workgroupBarrier();
  for (var stride = 128u; stride > 0u; stride >>= 1u) {
    if t < stride {
      partial[t] += partial[t + stride];
    }
    workgroupBarrier();
  }
  sum = partial[0];

  for (var i = t; i < width; i += 256u) {
    shares[row + i] = exp(scores[row + i] - most) / sum;
  }
}
