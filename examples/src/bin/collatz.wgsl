@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

// Replaces each number by how many steps take it to one. On the way it may need two words.
@compute @workgroup_size(64)
fn count_steps(@builtin(global_invocation_id) id: vec3u) {
    var low = numbers[id.x];
    var high = 0u;
    var steps = 0u;
    while high > 0 || low > 1 {
        let half = vec2((low >> 1) | (high << 31), high >> 1);
        if low % 2 == 0 {
            low = half.x;
            high = half.y;
            steps += 1;
        } else {
            // (3n + 1) / 2 is n + n / 2 + 1, and is two steps.
            let sum = low + half.x + 1;
            high += half.y + u32(sum <= low);
            low = sum;
            steps += 2;
        }
    }
    numbers[id.x] = steps;
}
