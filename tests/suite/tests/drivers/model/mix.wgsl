// Its result depends on the order of launches, and on how many there were.

@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<uniform> salt: u32;

@compute @workgroup_size(16)
fn mix_in(@builtin(global_invocation_id) id: vec3u) {
    words[id.x] = words[id.x] * 31u + source[id.x] + salt;
}
