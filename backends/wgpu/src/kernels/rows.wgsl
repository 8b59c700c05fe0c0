// Copies evenly spaced rows. Each invocation writes one word, which may hold parts of several rows.

// In bytes, but for the last two.
struct Shape {
    start: u32,
    pitch: u32,
    source_start: u32,
    source_pitch: u32,
    len: u32,
    rows: u32,
    // Invocations for each row.
    row_words: u32,
}

@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<uniform> shape: Shape;

// The four bytes of the source from this place on.
fn source_bytes(row: u32, column: u32) -> u32 {
    let start = shape.source_start + row * shape.source_pitch + column;
    let shift = 8u * (start % 4u);
    let low = source[start / 4u];
    if shift == 0u {
        return low;
    }
    return (low >> shift) | (source[start / 4u + 1u] << (32u - shift));
}

@compute @workgroup_size(128)
fn copy_rows(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x / shape.row_words;
    let start = shape.start + row * shape.pitch;
    let end = start + shape.len;
    let index = start / 4u + id.x % shape.row_words;
    let first = index * 4u;
    // A word belongs to the first row that touches it.
    if row >= shape.rows || first >= end || (row > 0u && first < end - shape.pitch) {
        return;
    }
    if first >= start && first + 4u <= end {
        words[index] = source_bytes(row, first - start);
        return;
    }
    var word = words[index];
    for (var byte = 0u; byte < 4u; byte++) {
        let place = first + byte - shape.start;
        let own_row = place / shape.pitch;
        let column = place % shape.pitch;
        if first + byte >= start && own_row < shape.rows && column < shape.len {
            word = insertBits(word, source_bytes(own_row, column), 8u * byte, 8u);
        }
    }
    words[index] = word;
}
