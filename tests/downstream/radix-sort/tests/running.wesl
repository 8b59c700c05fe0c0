// The greatest value so far, and the number of positive ones: one module at two types.

@set(T, T) @set(SIZE, LANES) @set(combine, max) import scans::block as greatest;
@set(T, u32) @set(SIZE, LANES) import scans::block as sum;

alias T = f32;
const LANES = 4u;

@group(0) @binding(0) var<storage, read_write> values: array<T>;
@group(0) @binding(1) var<storage, read_write> positives: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    positives[lane] = sum::inclusive(lane, u32(values[lane] > T()));
    values[lane] = greatest::inclusive(lane, values[lane]);
}
