import anygpu::debug::assert;
enable wgpu_debug_printf;

@group(0) @binding(0) var<storage, read_write> x: array<f32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 2 {
        debugPrintf("x[%u] is %.2f", id.x, x[id.x]);
    }
    assert(x[id.x] >= 0.0);
    x[id.x] = sqrt(x[id.x]);
}
