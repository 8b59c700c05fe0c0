// Follows merge.wgsl.

@group(0) @binding(2) var<uniform> pattern: u32;

@compute @workgroup_size(128)
fn fill(@builtin(global_invocation_id) id: vec3u) {
    merge(id.x, pattern);
}
