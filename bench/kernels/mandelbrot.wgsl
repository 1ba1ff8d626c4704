struct Params { side: u32, limit: u32, left: f32, top: f32, pitch: f32 }

@group(0) @binding(0) var<storage, read_write> counts: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;

@compute @workgroup_size(16, 16)
fn mandelbrot(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= params.side || id.y >= params.side {
    return;
  }
  let c = vec2f(params.left, params.top) + params.pitch * vec2f(id.xy);
  var z = vec2f(0.0);
  var count = 0u;
  while count < params.limit && dot(z, z) <= 4.0 {
    z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    count++;
  }
  counts[id.y * params.side + id.x] = count;
}
