// One pass of a stable sort, by four bits of each key. An invocation takes a run of keys.

const DIGITS = 16u;

struct Round {
    shift: u32,
    runs: u32,
    run_len: u32,
}

@group(0) @binding(0) var<uniform> round: Round;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
// By digit and then by run, so that their prefix sums are places in the output.
@group(0) @binding(2) var<storage, read_write> counts: array<u32>;
@group(0) @binding(3) var<storage, read> places: array<u32>;
@group(0) @binding(4) var<storage, read_write> sorted: array<u32>;

fn digit_of(key: u32) -> u32 {
    return (key >> round.shift) % DIGITS;
}

fn end_of(run: u32) -> u32 {
    let start = run * round.run_len;
    return start + min(round.run_len, arrayLength(&keys) - start);
}

@compute @workgroup_size(64)
fn count(@builtin(global_invocation_id) id: vec3u) {
    let run = id.x;
    if run >= round.runs {
        return;
    }
    var seen: array<u32, DIGITS>;
    for (var i = run * round.run_len; i < end_of(run); i++) {
        seen[digit_of(keys[i])]++;
    }
    for (var digit = 0u; digit < DIGITS; digit++) {
        counts[digit * round.runs + run] = seen[digit];
    }
}

@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    let run = id.x;
    if run >= round.runs {
        return;
    }
    var next: array<u32, DIGITS>;
    for (var digit = 0u; digit < DIGITS; digit++) {
        next[digit] = places[digit * round.runs + run];
    }
    for (var i = run * round.run_len; i < end_of(run); i++) {
        let digit = digit_of(keys[i]);
        sorted[next[digit]] = keys[i];
        next[digit]++;
    }
}
