@set(SIZE, 256) @set(T, u32) @set(combine, max) import anygpu::workgroup::reduce;

@group(0) @binding(0) var<storage, read_write> values: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) index: u32) {
    values[index] = reduce(values[index], index);
}
