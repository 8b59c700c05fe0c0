enable f16;

struct Span { start: i32, _pad: u32, @align(16) along: vec3f, N: u32 }
struct Switch { on: bool }

const TILE = 8u;
const tileArea = TILE * TILE;
const LOWEST = -2147483648;
const HUGE = 1 << 40;
const PI = 3.141592653589793;
const TINY = 1e-300;
const HALF = 0.5h;
const NOTHING = bitcast<f32>(0xff800000u);
const MASK = vec2(true, false);
const UP = vec3f(0, -1, 0);
const TURN = mat2x3f(UP, vec3(1, 2, 3));
const PRIMES = array(2, 3, 5);
const EMPTY = array<vec3u, 1000>();
const SPANS = array(Span(-1, 9, UP, 2), Span());
override scale = 2.0;
override unset: u32;

// Rust has no type for these.
const SWITCH = Switch(true);
const SPLIT = modf(1.5);

// These want names that are taken.
const n = 1;
const N = 2;
const Wgsl = 3;
const OURS = 4;
const grid = 5;

@group(0) @binding(0) var<storage, read> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<vec2u>;

@compute @workgroup_size(TILE, 2)
fn add_bytes(@builtin(global_invocation_id) id: vec3u) {
    sums[id.x][id.y] = dot4U8Packed(words[2 * id.x + id.y], 0x01010101u);
}

@group(0) @binding(2) var<storage, read_write> groups: array<u32>;

@compute @workgroup_size(1)
fn double(@builtin(workgroup_id) id: vec3u) {
    groups[id.x] = 2 * words[id.x];
}
