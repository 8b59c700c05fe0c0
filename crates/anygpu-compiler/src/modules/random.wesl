// Random numbers from a counter, so that no state is kept in memory and no invocation waits.

import package::math::{mul_high, mul_wide};

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
fn philox(counter: vec4u, key: vec2u) -> vec4u {
    var state = counter;
    for (var round = 0u; round < 10; round++) {
        let round_key = key + round * vec2(0x9e3779b9u, 0xbb67ae85u);
        let first = mul_wide(0xd2511f53, state.x);
        let second = mul_wide(0xcd9e8d57, state.z);
        state = vec4(second.y ^ state.y ^ round_key.x, second.x, first.y ^ state.w ^ round_key.y, first.x);
    }
    return state;
}

// A place in one of a seed's streams.
struct Generator {
    key: vec2u,
    counter: vec4u,
}

// The start of a stream. Give each invocation, and each step of a simulation, its own.
fn generator(seed: vec2u, stream: vec2u) -> Generator { return Generator(seed, vec4(0, 0, stream)); }

// The next four words.
fn next(source: ptr<function, Generator>) -> vec4u {
    let words = philox(source.counter, source.key);
    source.counter.x++;
    source.counter.y += u32(source.counter.x == 0);
    return words;
}

// Four numbers from 0 up to but not including 1, in steps of 2^-24.
fn uniform(words: vec4u) -> vec4f { return vec4f(words >> vec4(8u)) * 0x1p-24f; }

// A number below `bound`. The chances of any two differ by at most 2^-32.
fn below(word: u32, bound: u32) -> u32 { return mul_high(word, bound); }

// Four independent standard normal numbers, by the Box-Muller transform. None is beyond 6.7.
fn normal(words: vec4u) -> vec4f {
    let radius = sqrt(max(-2 * log((vec2f(words.xz) + 1) * 0x1p-32f), vec2f()));
    let angle = (uniform(words).yw - 0.5) * 6.2831853;
    return radius.xxyy * vec4(cos(angle), sin(angle)).xzyw;
}
