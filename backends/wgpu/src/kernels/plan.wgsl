// Turns the counts of an indirect launch into a dispatch that is within the adapter's limits.

struct Limits {
    // The most workgroups on each axis that have no more than 2^32 invocations.
    grid: vec3u,
    // The most workgroups on any axis of a dispatch. Its cube is at least 2^32.
    dispatch: u32,
}

struct Plan { dispatch: vec3u, grid: vec3u }

@group(0) @binding(0) var<storage, read_write> plan: Plan;
@group(0) @binding(1) var<storage> counts: array<u32>;
@group(0) @binding(2) var<uniform> limits: Limits;

fn runs(grid: vec3u) -> bool {
    const MAX = 0xffffffffu;
    return all(grid > vec3u()) && all(grid <= limits.grid)
        && grid.y <= MAX / grid.x && grid.z <= MAX / (grid.x * grid.y);
}

fn divide_up(positive: u32, divisor: u32) -> u32 {
    return (positive - 1u) / divisor + 1u;
}

// A box of at least `total` workgroups, few of which are spare.
fn fold(total: u32) -> vec3u {
    let rows = divide_up(total, limits.dispatch);
    let layers = divide_up(rows, limits.dispatch);
    return vec3u(divide_up(total, rows), divide_up(rows, layers), layers);
}

@compute @workgroup_size(1)
fn plan_dispatch() {
    let grid = vec3u(counts[0], counts[1], counts[2]);
    if !runs(grid) {
        plan = Plan();
    } else if all(grid <= vec3u(limits.dispatch)) {
        plan = Plan(grid, grid);
    } else {
        plan = Plan(fold(grid.x * grid.y * grid.z), grid);
    }
}
