// A 5 by 5 filter that repeats the image's edges.
struct Params { width: i32, height: i32 }

@group(0) @binding(0) var<storage, read> image: array<f32>;
@group(0) @binding(1) var<storage, read> weights: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(16, 16)
fn convolve(@builtin(global_invocation_id) id: vec3u) {
  let size = vec2i(params.width, params.height);
  let at = vec2i(id.xy);
  if any(at >= size) {
    return;
  }
  var sum = 0.0;
  for (var dy = -2; dy <= 2; dy++) {
    for (var dx = -2; dx <= 2; dx++) {
      let source = clamp(at + vec2i(dx, dy), vec2i(0), size - 1);
      sum += weights[(dy + 2) * 5 + dx + 2] * image[source.y * size.x + source.x];
    }
  }
  result[at.y * size.x + at.x] = sum;
}
