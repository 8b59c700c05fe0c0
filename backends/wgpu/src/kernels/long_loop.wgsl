// Counts the steps of a loop that no compiler can replace by a formula.

struct Progress { steps: u32, state: u32 }

@group(0) @binding(0) var<storage, read_write> progress: Progress;
@group(0) @binding(1) var<uniform> steps: u32;

@compute @workgroup_size(1)
fn long_loop() {
    var now = Progress(0u, 1u);
    while now.steps < steps && now.state != 0u {
        // A bijection that keeps zero, so the state never reaches it.
        now.state = (now.state ^ (now.state >> 7u)) * 0x9e3779b1u;
        now.steps++;
    }
    progress = now;
}
