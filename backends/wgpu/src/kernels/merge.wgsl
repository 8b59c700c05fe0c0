// What the fill and copy kernels share. Each invocation writes one word.

// The bytes of `words` to overwrite.
struct Bounds { start: u32, end: u32 }

@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<uniform> bounds: Bounds;

// Overwrites the bytes of one word that are within bounds.
fn merge(index: u32, value: u32) {
    let start = index * 4u;
    if start >= bounds.end {
        return;
    }
    let kept_below = max(bounds.start, start) - start;
    let kept_above = start + 4u - min(bounds.end, start + 4u);
    let mask = (0xffffffffu << (8u * kept_below)) & (0xffffffffu >> (8u * kept_above));
    if mask == 0xffffffffu {
        words[index] = value;
    } else {
        words[index] = (words[index] & ~mask) | (value & mask);
    }
}
