// Searches a `lanewise::NeighbourGrid` of f32, as search.cuh does. The shader declares its buffer as
// `var<storage> neighbour_grid: array<u32>`.

struct NeighbourSearch {
  /// The neighbour that `next_neighbour` found, and the way from the place to it.
  index: u32,
  offset: vec3f,
  squared_distance: f32,

  place: vec3f,
  low: vec3u,
  extent: vec3u,
  /// The cells, rows and planes that have been started.
  passed: vec3u,
  slot: u32,
  end: u32,
}

fn grid_size() -> u32 { return neighbour_grid[0]; }

/// The index of the point in a slot.
fn grid_index_at(slot: u32) -> u32 { return neighbour_grid[neighbour_grid[5] + slot]; }

fn grid_point_at(slot: u32) -> vec3f {
  let word = neighbour_grid[6] + 4 * slot;
  return bitcast<vec3f>(vec3u(neighbour_grid[word], neighbour_grid[word + 1], neighbour_grid[word + 2]));
}

fn grid_cell_of(place: vec3f) -> vec3u {
  let scaled = place * bitcast<vec3f>(vec3u(neighbour_grid[9], neighbour_grid[10], neighbour_grid[10]));
  let beyond = bitcast<vec3i>(abs(scaled)) - bitcast<i32>(0x1p24f);
  let far = select(0x1000000 + beyond, -0x1000000 - beyond, scaled < vec3f());
  return vec3u(select(far, vec3i(floor(scaled)), beyond < vec3i()));
}

fn search_neighbours(place: vec3f) -> NeighbourSearch {
  let reach = bitcast<f32>(neighbour_grid[8]) * vec3f(1, 1, f32(neighbour_grid[1] == 3));
  var search: NeighbourSearch;
  search.place = place;
  search.low = grid_cell_of(place - reach);
  search.extent = grid_cell_of(place + reach) - search.low + 1;
  return search;
}

/// Moves on to the next point that is nearer than the radius, if there is one.
fn next_neighbour(search: ptr<function, NeighbourSearch>) -> bool {
  let radius = bitcast<f32>(neighbour_grid[8]);
  let mask = neighbour_grid[4];
  loop {
    while search.slot < search.end {
      search.offset = grid_point_at(search.slot) - search.place;
      search.squared_distance = dot(search.offset, search.offset);
      search.slot++;
      if search.squared_distance < radius * radius {
        search.index = grid_index_at(search.slot - 1);
        return true;
      }
    }
    if search.passed.x == search.extent.x { search.passed = vec3u(0, search.passed.y + 1, search.passed.z); }
    if search.passed.y == search.extent.y { search.passed = vec3u(0, 0, search.passed.z + 1); }
    if search.passed.z == search.extent.z { return false; }
    let first = dot(search.low + search.passed, vec3u(1, neighbour_grid[2], neighbour_grid[3])) & mask;
    let end = min(first + search.extent.x - search.passed.x, mask + 1);
    search.passed.x += end - first;
    search.slot = neighbour_grid[16 + first];
    search.end = neighbour_grid[16 + end];
  }
}
