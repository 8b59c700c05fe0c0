//! Workgroup memory, and barriers wherever WGSL allows them.

use anygpu::{Device, Grid, Kernel};

use super::{UNWRITTEN, mix, mix_all, sweep};
use crate::check::{Checked, same};

cases! { Case:
    workgroup_memory_starts_zeroed,
    all_workgroup_memory,
    state_survives_a_barrier,
    in_a_loop,
    in_nested_loops_with_exits,
    in_continuing,
    in_branches,
    in_a_switch,
    in_called_functions,
    between_divergent_code,
    returns_around_a_barrier,
    uniform_load,
    uniform_load_ends_a_loop,
    storage_barrier,
    tree_reduction,
}

/// `pass_on` gives each invocation the value of the one that is `by` further on.
const RING: &str = "
    var<workgroup> ring: array<u32, SIZE>;
    fn pass_on(t: u32, value: u32, by: u32) -> u32 {
        ring[t] = value;
        workgroupBarrier();
        let taken = ring[(t + by) % SIZE];
        workgroupBarrier();
        return taken;
    }";

/// Each workgroup leaves its memory dirty for the next.
fn workgroup_memory_starts_zeroed(device: &Device) -> Checked {
    let declarations = "
        struct Mixed { flag: bool, v: vec3f, count: atomic<u32> }
        var<workgroup> list: array<u32, 2u * SIZE + 1u>;
        var<workgroup> mixed: Mixed;
        var<workgroup> matrix: mat3x3f;";
    let body = "
        let found = list[t] | list[2u * SIZE - t] | u32(mixed.flag) | u32(mixed.v.z)
            | atomicLoad(&mixed.count) | u32(matrix[t % 3u].y);
        workgroupBarrier();
        list[t] = x;
        list[2u * SIZE - t] = x;
        atomicAdd(&mixed.count, 1u);
        if t == 0u {
            mixed.flag = true;
            mixed.v = vec3(3.0);
            matrix = mat3x3(mixed.v, mixed.v, mixed.v);
        }
        workgroupBarrier();
        output[i] = found + list[(t + 1u) % SIZE] + u32(mixed.flag) + u32(matrix[2].x);";
    sweep(device, declarations, body, |it| it.neighbour(1).wrapping_add(4))
}

fn all_workgroup_memory(device: &Device) -> Checked {
    let words = (device.info().limits.max_workgroup_bytes.min(1 << 20) / 16 * 4) as u32;
    let kernel = Kernel::wgsl(&format!(
        "var<workgroup> tile: array<u32, {words}>;
         @group(0) @binding(0) var<storage, read_write> sums: array<u32>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u,
                 @builtin(local_invocation_index) t: u32) {{
             for (var k = t; k < {words}u; k += 64u) {{ tile[k] += k; }}
             workgroupBarrier();
             for (var k = 63u - t; k < {words}u; k += 64u) {{ sums[id.x] += tile[k]; }}
         }}"
    ))?;
    let mut sums = device.zeros::<u32>(3 * 64)?;
    device.launch(&kernel, Grid::groups(3), (&mut sums,))?;
    let sum = |id: u32| (63 - id % 64..words).step_by(64).fold(0, u32::wrapping_add);
    same(&sums.to_vec()?, &(0..3 * 64).map(sum).collect::<Vec<_>>())
}

/// Values, variables, arrays, pointers and private memory, varying or not.
fn state_survives_a_barrier(device: &Device) -> Checked {
    let declarations = "var<workgroup> ring: array<u32, SIZE>; var<private> kept: array<u32, 2>;";
    let body = "
        let odd = (x & 1u) != 0u;
        let quarter = f32(x & 255u) * 0.25;
        let first = input[g * SIZE];
        var list = array(t, g, x);
        let item = &list[x % 3u];
        kept[x & 1u] = t + 1u;
        ring[t] = x;
        let before = ring[t];
        workgroupBarrier();
        *item = ring[(t + 1u) % SIZE];
        workgroupBarrier();
        ring[(t + 2u) % SIZE] = t;
        workgroupBarrier();
        let hash = fold(fold(fold(u32(odd), u32(quarter * 4.0)), first), before);
        output[i] = fold(fold(fold(hash, list[t % 3u]), kept[1]), ring[t]);";
    sweep(device, declarations, body, |it| {
        let mut list = [it.t, it.g, it.x];
        list[it.x as usize % 3] = it.neighbour(1);
        let (odd, writer) = (it.x & 1, (it.t + 2 * it.size() - 2) % it.size());
        mix_all([
            odd,
            it.x & 255,
            it.xs[0],
            it.x,
            list[it.t as usize % 3],
            odd * (it.t + 1),
            writer,
        ])
    })
}

/// The count differs between workgroups, and is zero in the first.
fn in_a_loop(device: &Device) -> Checked {
    let body = "
        var value = x;
        var hash = 0u;
        for (var k = 0u; k < 2u * g; k++) {
            ring[t] = value;
            workgroupBarrier();
            value = ring[(t + 1u) % SIZE];
            hash = fold(hash, value);
            workgroupBarrier();
        }
        output[i] = hash;";
    sweep(device, RING, body, |it| mix_all((1..=2 * it.g).map(|k| it.neighbour(k))))
}

fn in_nested_loops_with_exits(device: &Device) -> Checked {
    let body = "
        var hash = 0u;
        for (var a = 0u; a < 4u; a++) {
            if a == g { continue; }
            for (var b = 0u; ; b++) {
                ring[t] = x + b;
                workgroupBarrier();
                hash = fold(hash, ring[(t + a) % SIZE]);
                workgroupBarrier();
                if b == a { break; }
            }
            if a + g == 5u { break; }
            hash = fold(hash, a);
        }
        output[i] = hash;";
    sweep(device, RING, body, |it| {
        let mut hash = 0;
        for a in (0..4).filter(|&a| a != it.g) {
            hash = (0..=a).map(|b| it.neighbour(a).wrapping_add(b)).fold(hash, mix);
            if a + it.g == 5 {
                break;
            }
            hash = mix(hash, a);
        }
        hash
    })
}

fn in_continuing(device: &Device) -> Checked {
    let body = "
        var hash = 0u;
        var k = 0u;
        loop {
            ring[t] = x ^ k;
            if k == 1u { continue; }
            hash = fold(hash, k);
            continuing {
                workgroupBarrier();
                k++;
                hash = fold(hash, ring[(t + k) % SIZE]);
                workgroupBarrier();
                break if k > g;
            }
        }
        output[i] = hash;";
    sweep(device, RING, body, |it| {
        mix_all(
            (0..=it.g)
                .flat_map(|k| (k != 1).then_some(k).into_iter().chain([it.neighbour(k + 1) ^ k])),
        )
    })
}

fn in_branches(device: &Device) -> Checked {
    let body = "
        var r = x;
        ring[t] = x;
        if g % 2u == 0u {
            workgroupBarrier();
            r = ring[(t + 1u) % SIZE];
            if (input[g * SIZE] & 1u) != 0u {
                workgroupBarrier();
                ring[t] = r;
                workgroupBarrier();
                r = ring[(t + 2u) % SIZE];
            }
        } else if g == 1u {
            r += 1u;
        } else {
            workgroupBarrier();
            r = ~ring[SIZE - 1u - t];
        }
        output[i] = r;";
    sweep(device, RING, body, |it| match it.g {
        0 | 2 | 4 => it.neighbour(1 + 2 * (it.xs[0] & 1)),
        1 => it.x.wrapping_add(1),
        _ => !it.xs[(it.size() - 1 - it.t) as usize],
    })
}

fn in_a_switch(device: &Device) -> Checked {
    let body = "
        var r = x;
        for (var k = 0u; k < 2u; k++) {
            switch g + k {
                case 0u, 3u: { r = pass_on(t, r, 1u); }
                case 1u: { continue; }
                case 2u: { r = pass_on(t, r, 2u); if k == 0u { break; } r = pass_on(t, r, 4u); }
                default: { r = ~r; }
            }
            r += 1u;
        }
        output[i] = r;";
    sweep(device, RING, body, |it| match it.g {
        0 => it.neighbour(1).wrapping_add(1),
        1 => it.neighbour(6).wrapping_add(1),
        2 => it.neighbour(3).wrapping_add(2),
        3 => !it.neighbour(1),
        _ => it.x,
    })
}

fn in_called_functions(device: &Device) -> Checked {
    let declarations = format!(
        "{RING}
         fn pass_often(t: u32, value: u32, times: u32) -> u32 {{
             var held = value;
             for (var k = 0u; k < 9u; k++) {{
                 if k == times {{ return held; }}
                 held = pass_on(t, held, 1u);
             }}
             return 0u;
         }}"
    );
    let body =
        "output[i] = fold(fold(x, pass_often(t, x, g)), pass_on(t, pass_often(t, x, 2u), 3u));";
    sweep(device, &declarations, body, |it| mix_all([it.x, it.neighbour(it.g), it.neighbour(5)]))
}

fn between_divergent_code(device: &Device) -> Checked {
    let declarations = format!(
        "{RING}
         fn ones(x: u32) -> u32 {{
             for (var k = 0u; k < 32u; k++) {{ if ((x >> k) & 1u) == 0u {{ return k; }} }}
             return 32u;
         }}"
    );
    let body = "
        var hash = 0u;
        for (var round = 0u; round < 3u; round++) {
            var sum = ones(x >> round);
            for (var k = 0u; k < x % 6u; k++) { if k == round { continue; } sum += k; }
            let theirs = pass_on(t, sum, round + 1u);
            if theirs % 2u == 0u { hash = fold(hash, theirs); }
        }
        output[i] = hash;";
    sweep(device, &declarations, body, |it| {
        let sums = (0..3).map(|round| {
            let x = it.neighbour(round + 1);
            (x >> round).trailing_ones() + (0..x % 6).filter(|&k| k != round).sum::<u32>()
        });
        mix_all(sums.filter(|sum| sum % 2 == 0))
    })
}

/// All return before a barrier, or some do after the last.
fn returns_around_a_barrier(device: &Device) -> Checked {
    let body = "
        if g == 1u { return; }
        var r = x;
        for (var k = 0u; k < 3u; k++) {
            r = pass_on(t, r, 1u);
            if g == k + 2u && k < 2u { output[i] = r; return; }
        }
        if (r & 1u) != 0u { return; }
        output[i] = ~r;";
    sweep(device, RING, body, |it| match it.g {
        2 | 3 => it.neighbour(it.g - 1),
        0 | 4 if it.neighbour(3) & 1 == 0 => !it.neighbour(3),
        _ => UNWRITTEN,
    })
}

/// It is a barrier on both sides, and what it gives may guard another.
fn uniform_load(device: &Device) -> Checked {
    let declarations =
        format!("{RING} struct Plan {{ by: u32, extra: vec2u }} var<workgroup> plan: Plan;");
    let body = "
        if t == SIZE - 1u { plan = Plan(x % 3u, vec2(x, g)); }
        let agreed = workgroupUniformLoad(&plan);
        if t == 0u { plan.extra.x = 5u; }
        var r = x;
        if agreed.by != 0u { r = pass_on(t, x, agreed.by); }
        output[i] = fold(fold(r, agreed.extra.x), workgroupUniformLoad(&plan.extra).x);";
    sweep(device, &declarations, body, |it| {
        let last = it.xs[it.xs.len() - 1];
        mix_all([it.neighbour(last % 3), last, 5])
    })
}

fn uniform_load_ends_a_loop(device: &Device) -> Checked {
    let body = "
        var rounds = 0u;
        if t == 0u { left = x % 50u; }
        while workgroupUniformLoad(&left) != 0u {
            if t == rounds % SIZE { left /= 2u; }
            rounds++;
        }
        output[i] = rounds;";
    sweep(device, "var<workgroup> left: u32;", body, |it| 32 - (it.xs[0] % 50).leading_zeros())
}

fn storage_barrier(device: &Device) -> Checked {
    let body = "
        output[i] = x;
        storageBarrier();
        let theirs = output[g * SIZE + (t + 1u) % SIZE];
        storageBarrier();
        output[i] = fold(theirs, t);";
    sweep(device, "", body, |it| mix(it.neighbour(1), it.t))
}

fn tree_reduction(device: &Device) -> Checked {
    let body = "
        ring[t] = x;
        var live = SIZE;
        while live > 1u {
            let half = (live + 1u) / 2u;
            workgroupBarrier();
            if t + half < live { ring[t] += ring[t + half]; }
            live = half;
        }
        workgroupBarrier();
        output[i] = ring[0];";
    sweep(device, RING, body, |it| it.xs.iter().fold(0, |sum, &x| x.wrapping_add(sum)))
}
