// Follows merge.wgsl.
//
// Within one buffer, a word may hold both bytes to read and bytes to write. The write leaves the
// former as they were, so it does not matter which comes first.

@group(0) @binding(2) var<storage, read> source: array<u32>;
// The first byte of `source` to copy.
@group(0) @binding(3) var<uniform> source_start: u32;

@compute @workgroup_size(128)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    // Where this word starts in the source. Reads outside it give zeros, which the merge drops.
    let start = i32(id.x * 4u + source_start) - i32(bounds.start);
    let index = start >> 2u;
    let shift = 8u * u32(start & 3);
    var value = source[index];
    if shift != 0u {
        value = (value >> shift) | (source[index + 1] << (32u - shift));
    }
    merge(id.x, value);
}
