// Particles of unit mass in a periodic square. A step of velocity Verlet is `drift`, `sort`, `kick`.

/// The side of a cell, which is also the reach of the force.
const CELL = 2.0;
/// The distance at which a pair is at rest.
const BOND = sqrt(4.0 / 3.0);
/// The most particles in a cell. A crystal has three or four.
const SLOTS = 8u;
const CELLS_PER_GROUP = 8u;

struct World { cells_across: u32, dt: f32 }
struct Particle { position: vec2f, velocity: vec2f, force: vec2f, potential: f32 }
/// A copy of a position, which others may read while the particle changes.
struct Member { position: vec2f, index: u32 }
struct Occupied { len: atomic<u32>, cells: array<u32> }

@group(0) @binding(0) var<uniform> world: World;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
// The particles in each cell: `tallies` while they are counted, and `counts` afterwards.
@group(0) @binding(2) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read> counts: array<u32>;
// Each cell's members, in the order that they arrived and then by index.
@group(0) @binding(4) var<storage, read_write> arrivals: array<array<u32, SLOTS>>;
@group(0) @binding(5) var<storage, read_write> members: array<array<Member, SLOTS>>;
// The cells that are not empty, and the workgroups that it takes to visit them.
@group(0) @binding(6) var<storage, read_write> occupied: Occupied;
@group(0) @binding(7) var<storage, read_write> groups: array<atomic<u32>, 3>;
@group(0) @binding(8) var<storage, read_write> pixels: array<u32>;
@group(0) @binding(9) var<uniform> width: u32;

fn side() -> f32 {
    return f32(world.cells_across) * CELL;
}

/// The shortest way from `b` to `a`, which may cross an edge.
fn between(a: vec2f, b: vec2f) -> vec2f {
    return a - b - side() * round((a - b) / side());
}

fn cell_at(position: vec2f) -> u32 {
    let at = vec2u(position / CELL) % world.cells_across;
    return at.y * world.cells_across + at.x;
}

/// One of the nine cells around `cell`, counting that too.
fn neighbour(cell: u32, which: u32) -> u32 {
    let across = world.cells_across;
    let at = (vec2(cell % across, cell / across) + vec2(which % 3, which / 3) + across - 1) % across;
    return at.y * across + at.x;
}

fn count(cell: u32) -> u32 {
    return min(counts[cell], SLOTS);
}

/// Gives each particle half of a kick, moves it, and adds it to its cell.
@compute @workgroup_size(64)
fn drift(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    let particle = &particles[id.x];
    particle.velocity += world.dt / 2 * particle.force;
    particle.position += world.dt * particle.velocity;
    particle.position -= side() * floor(particle.position / side());

    let cell = cell_at(particle.position);
    let slot = atomicAdd(&tallies[cell], 1);
    if slot < SLOTS {
        arrivals[cell][slot] = id.x;
    }
    if slot == 0 {
        let place = atomicAdd(&occupied.len, 1);
        occupied.cells[place] = cell;
        atomicMax(&groups[0], place / CELLS_PER_GROUP + 1);
    }
}

/// Puts each cell's members in order, so that forces are summed in the same order on every run.
@compute @workgroup_size(SLOTS * CELLS_PER_GROUP)
fn sort(@builtin(global_invocation_id) id: vec3u) {
    if id.x / SLOTS >= atomicLoad(&occupied.len) { return; }
    let cell = occupied.cells[id.x / SLOTS];
    if id.x % SLOTS >= count(cell) { return; }

    let index = arrivals[cell][id.x % SLOTS];
    var rank = 0u;
    for (var slot = 0u; slot < count(cell); slot++) {
        rank += u32(arrivals[cell][slot] < index);
    }
    members[cell][rank] = Member(particles[index].position, index);
}

/// Sums the force on each particle, and gives it the other half of the kick.
@compute @workgroup_size(SLOTS * CELLS_PER_GROUP)
fn kick(@builtin(global_invocation_id) id: vec3u) {
    if id.x / SLOTS >= atomicLoad(&occupied.len) { return; }
    let cell = occupied.cells[id.x / SLOTS];
    if id.x % SLOTS >= count(cell) { return; }

    let me = members[cell][id.x % SLOTS];
    var force = vec2f();
    var potential = 0.0;
    for (var which = 0u; which < 9; which++) {
        let near = neighbour(cell, which);
        for (var slot = 0u; slot < count(near); slot++) {
            let other = members[near][slot];
            let apart = between(me.position, other.position);
            if other.index != me.index && dot(apart, apart) < CELL * CELL {
                // A pair's energy is (s - 1)(4s - 1)², which falls smoothly to zero at the reach.
                let s = 1 / dot(apart, apart);
                let fade = 4 * s - 1;
                potential += (s - 1) * fade * fade / 2;
                force += 2 * s * s * fade * (12 * s - 9) * apart;
            }
        }
    }
    let particle = &particles[me.index];
    particle.velocity += world.dt / 2 * force;
    particle.force = force;
    particle.potential = potential;
}

/// Draws a square picture. A particle is blue in a crystal, and brighter the more bonds it has lost.
@compute @workgroup_size(16, 16)
fn draw(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= vec2(width)) { return; }
    let pixel = side() / f32(width);
    let here = (vec2f(id.xy) + 0.5) * pixel;
    var colour = vec3(0.03, 0.04, 0.08);
    for (var which = 0u; which < 9; which++) {
        let near = neighbour(cell_at(here), which);
        for (var slot = 0u; slot < count(near); slot++) {
            let member = members[near][slot];
            let cover = saturate((BOND / 2 - length(between(here, member.position))) / pixel + 0.5);
            let lost = saturate(1 + particles[member.index].potential / 3);
            let ink = mix(vec3(0.1, 0.35, 0.8), vec3(1, 0.4, 0.15), saturate(2.5 * lost));
            colour = mix(colour, mix(ink, vec3(1, 0.95, 0.7), saturate(2 * lost - 1)), cover);
        }
    }
    pixels[id.y * width + id.x] = pack4x8unorm(vec4(colour, 1));
}
