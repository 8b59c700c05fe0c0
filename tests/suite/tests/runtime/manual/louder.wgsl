enable wgpu_int16;
@group(0) @binding(0) var<storage, read_write> samples: array<i16>;

@compute @workgroup_size(64) fn louder(@builtin(global_invocation_id) id: vec3u) {
    samples[id.x] = i16(clamp(i32(samples[id.x]) * 2, -32768, 32767));
}
