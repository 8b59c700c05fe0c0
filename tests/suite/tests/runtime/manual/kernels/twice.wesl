@set(T, u32) import package::fold as sum;
@set(T, vec2f) @set(combine, max) import package::fold::of_three as greatest;

@group(0) @binding(0) var<storage, read_write> out: vec3f;

@compute @workgroup_size(1)
fn main() {
    out = vec3(f32(sum::of_three(1, 2, 3)), greatest(vec2f(1, 9), vec2f(5, 2), vec2f(3, 3)));
}
