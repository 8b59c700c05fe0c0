enable f16;

struct Light { power: f32, position: vec3f, _pad: u32, @align(32) tint: vec2<f16> }
struct Scene { @size(20) count: u32, turn: mat3x3f, lights: array<Light, 2>, corners: array<vec3i, 2> }
struct Tally { count: atomic<u32>, items: array<u32> }
struct Mixed { scale: f32, items: array<u32> }

@group(0) @binding(0) var<uniform> scene: Scene;
@group(0) @binding(1) var<storage, read_write> lit: array<Light>;
@group(0) @binding(2) var<storage, read_write> points: array<vec3f>;

@compute @workgroup_size(1)
fn unpack() {
    for (var i = 0u; i < scene.count; i++) {
        lit[i] = scene.lights[1 - i];
        points[i] = scene.turn * vec3f(scene.corners[i]);
    }
}

// These are Rust's words, or those of the generated code.
@group(1) @binding(0) var<storage, read> in: Mixed;
@group(1) @binding(1) var<storage, read_write> grid: Tally;
var<immediate> kernel: u32;

override lanes: u32;
override step: i32 = 1;

@compute @workgroup_size(lanes)
fn gen(@builtin(local_invocation_index) lane: u32) {
    atomicAdd(&grid.count, 1u);
    grid.items[lane] = u32(i32(in.scale) * step + i32(in.items[lane] + kernel));
}

// These are the names of types, constants and variants that the generated code can see.
struct u8 { None: u32, SCALE: vec2u }
struct bool { Ok: u8 }
@group(2) @binding(0) var<uniform> Some: bool;
@group(2) @binding(1) var<storage, read_write> WGSL: u32;

@compute @workgroup_size(1)
fn shadow() {
    WGSL = Some.Ok.None + Some.Ok.SCALE.y;
}
