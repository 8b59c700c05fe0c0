alias T = f32;
fn combine(a: T, b: T) -> T { return a + b; }

@group(0) @binding(0) var<storage, read> values: array<T>;
@group(0) @binding(1) var<storage, read_write> total: T;

@compute @workgroup_size(1)
fn main() {
    total = values[0];
    for (var i = 1u; i < arrayLength(&values); i++) { total = combine(total, values[i]); }
}
