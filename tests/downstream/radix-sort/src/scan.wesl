// Exclusive prefix sums, a workgroup's block at a time.

@set(T, u32) @set(SIZE, BLOCK) import scans::block::inclusive;

const BLOCK = 64u;

@group(0) @binding(0) var<storage, read_write> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> totals: array<u32>;
@group(0) @binding(2) var<storage, read> starts: array<u32>;

@compute @workgroup_size(BLOCK)
fn within_blocks(@builtin(global_invocation_id) id: vec3u) {
    let lane = id.x % BLOCK;
    let is_value = id.x < arrayLength(&values);
    var sum = 0u;
    if is_value {
        sum = values[id.x];
    }
    sum = inclusive(lane, sum);
    if is_value {
        values[id.x] = sum - values[id.x];
    }
    if lane == BLOCK - 1 {
        totals[id.x / BLOCK] = sum;
    }
}

@compute @workgroup_size(BLOCK)
fn add_starts(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) {
        values[id.x] += starts[id.x / BLOCK];
    }
}
