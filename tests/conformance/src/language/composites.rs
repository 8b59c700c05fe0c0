//! Vectors, matrices, arrays and structs, as values and in memory.

use std::array::from_fn;

use anygpu::{Device, Grid, Kernel, Untyped};

use super::{mix_all, sweep};
use crate::check::{Checked, noise, same};

cases! { Case:
    vectors,
    boolean_vectors,
    matrix_products,
    matrices_in_buffers,
    explicit_alignment_and_size,
    nested_arrays,
    indexed_values,
    indexed_constants,
    indexed_vectors_and_matrices,
    indices_are_clamped,
    indices_are_clamped_in_buffers,
    values_are_copies,
}

fn vectors(device: &Device) -> Checked {
    let body = "
        var v = vec4(vec2(x, t), g, 7u) & vec4(255u);
        v = v.wzyx * 3u + vec4(1u, v.xxy);
        v.w = v.z;
        v += max(v.yzwx, vec4(40u)) % vec4(5u, 6u, 7u, 8u);
        output[i] = fold(fold(fold(v.x, v.y), v.z), v.w);";
    sweep(device, "", body, |it| {
        let [x, t, g] = [it.x & 255, it.t & 255, it.g];
        let v = [22, 3 * g + x, 3 * t + x, 3 * t + x];
        mix_all((0..4).map(|k| v[k] + v[(k + 1) % 4].max(40) % (5 + k as u32)))
    })
}

fn boolean_vectors(device: &Device) -> Checked {
    let body = "
        let v = (vec3(x) >> vec3(0u, 4u, 8u)) & vec3(15u);
        let big = v > vec3(4u);
        let odd = vec3<bool>(v & vec3(1u));
        let chosen = select(v, vec3(t), big & !odd);
        let summary = u32(all(big)) + 2u * u32(any(odd | !big));
        output[i] = fold(fold(fold(chosen.x, chosen.y), chosen.z), summary);";
    sweep(device, "", body, |it| {
        let v = [0, 4, 8].map(|shift| it.x >> shift & 15);
        let chosen = v.map(|v| if v > 4 && v % 2 == 0 { it.t } else { v });
        let (all, any) = (v.iter().all(|&v| v > 4), v.iter().any(|&v| v % 2 == 1 || v <= 4));
        mix_all(chosen.into_iter().chain([u32::from(all) + 2 * u32::from(any)]))
    })
}

/// The entries are small whole numbers, so every product is exact.
fn matrix_products(device: &Device) -> Checked {
    let declarations = "fn digit(x: u32, k: u32) -> f32 { return f32((x >> (3u * k)) & 7u); }";
    let body = "
        let a = mat2x3(digit(x, 0u), digit(x, 1u), digit(x, 2u),
                       digit(x, 3u), digit(x, 4u), digit(x, 5u));
        let b = mat2x2(vec2(digit(x, 6u), digit(x, 7u)), vec2(digit(x, 8u), digit(x, 9u)));
        let c = a * b * 2.0 + a - a * 0.0;
        let column = c * vec2(1.0, 3.0);
        let row = vec3(1.0, 2.0, 5.0) * c;
        let turned = transpose(c)[2];
        var hash = 0u;
        for (var k = 0; k < 3; k++) { hash = fold(hash, u32(column[k])); }
        hash = fold(fold(hash, u32(row.x)), u32(row.y));
        output[i] = fold(fold(hash, u32(turned.x)), u32(turned.y));";
    sweep(device, declarations, body, |it| {
        let digit = |k: usize| it.x >> (3 * k) & 7;
        let a: [[u32; 3]; 2] = from_fn(|column| from_fn(|row| digit(3 * column + row)));
        let b: [[u32; 2]; 2] = from_fn(|column| from_fn(|row| digit(6 + 2 * column + row)));
        let c: [[u32; 3]; 2] = from_fn(|column| {
            from_fn(|row| {
                2 * (a[0][row] * b[column][0] + a[1][row] * b[column][1]) + a[column][row]
            })
        });
        let column = (0..3).map(|row| c[0][row] + 3 * c[1][row]);
        let row = c.map(|column| column[0] + 2 * column[1] + 5 * column[2]);
        mix_all(column.chain(row).chain([c[0][2], c[1][2]]))
    })
}

/// Columns of three are padded, and columns of two are not, even in a uniform.
fn matrices_in_buffers(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read> tall: array<mat2x3f>;
         @group(0) @binding(1) var<storage, read_write> wide: array<mat3x2f>;
         @group(0) @binding(2) var<uniform> offset: mat3x2f;
         @compute @workgroup_size(7) fn main(@builtin(global_invocation_id) id: vec3u) {
             wide[id.x] = transpose(tall[id.x]) + offset;
             wide[id.x][id.x % 3u].y += offset[id.x % 3u].x;
         }",
    )?;
    let tall: Vec<[[f32; 4]; 2]> =
        (0..10).map(|n| from_fn(|c| from_fn(|r| (8 * n + 4 * c + r) as f32))).collect();
    let offset = [[100.0f32, 200.0], [300.0, 400.0], [500.0, 600.0]];
    let mut wide = device.zeros::<[[f32; 2]; 3]>(10)?;
    device.launch(&kernel, Grid::threads(10), (&device.upload(&tall)?, &mut wide, offset))?;
    let expected = tall.iter().enumerate().map(|(n, tall)| {
        let mut wide: [[f32; 2]; 3] = from_fn(|c| from_fn(|r| tall[r][c] + offset[c][r]));
        wide[n % 3][1] += offset[n % 3][0];
        wide
    });
    same(&wide.to_vec()?, &expected.collect::<Vec<_>>())
}

/// Stores change the members, and not the padding.
fn explicit_alignment_and_size(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Inner { @size(12) a: u32, b: u32 }
         struct Outer { first: u32, @align(32) inner: Inner, pair: vec2u, @size(20) last: u32 }
         @group(0) @binding(0) var<storage, read_write> items: array<Outer>;
         @compute @workgroup_size(5) fn main(@builtin(global_invocation_id) id: vec3u) {
             let old = items[id.x];
             items[id.x].first = old.last;
             items[id.x].inner.a = old.first;
             items[id.x].inner.b = old.inner.a;
             items[id.x].pair = vec2(old.inner.b, old.pair.x);
             items[id.x].last = old.pair.y;
         }",
    )?;
    // The members' offsets in words. The struct's 76 bytes round up to 96.
    const MEMBERS: [usize; 6] = [0, 8, 11, 12, 13, 14];
    let start = noise::<[u32; 24]>(1, 9);
    let mut items = device.upload(&start)?;
    device.launch(&kernel, Grid::threads(9), (Untyped(&mut items),))?;
    let expected = start.iter().map(|old| {
        let mut new = *old;
        (0..6).for_each(|k| new[MEMBERS[(k + 1) % 6]] = old[MEMBERS[k]]);
        new
    });
    same(&items.to_vec()?, &expected.collect::<Vec<_>>())
}

fn nested_arrays(device: &Device) -> Checked {
    let declarations = "struct Cell { tag: u32, grid: array<array<vec2u, 3>, 2> }";
    let body = "
        var cells: array<Cell, 2>;
        for (var k = 0u; k < 5u; k++) {
            let r = x >> (6u * k);
            cells[r & 1u].grid[(r >> 1u) & 1u][(r >> 2u) % 3u][t & 1u] += k + 1u;
            cells[r & 1u].tag++;
        }
        cells[t & 1u].grid[0] = cells[x & 1u].grid[1];
        var hash = 0u;
        for (var k = 0u; k < 12u; k++) {
            let cell = cells[k / 6u];
            let pair = cell.grid[k / 3u % 2u][k % 3u];
            hash = fold(fold(fold(hash, cell.tag), pair.x), pair.y);
        }
        output[i] = hash;";
    sweep(device, declarations, body, |it| {
        let (mut tags, mut grids) = ([0; 2], [[[[0; 2]; 3]; 2]; 2]);
        let (x, t) = (it.x as usize, it.t as usize);
        for k in 0..5 {
            let r = x >> (6 * k);
            grids[r & 1][r >> 1 & 1][(r >> 2) % 3][t & 1] += k + 1;
            tags[r & 1] += 1;
        }
        grids[t & 1][0] = grids[x & 1][1];
        mix_all((0..12).flat_map(|k| {
            let [low, high] = grids[k / 6][k / 3 % 2][k % 3];
            [tags[k / 6], low, high]
        }))
    })
}

fn indexed_values(device: &Device) -> Checked {
    let declarations = "
        fn table(x: u32) -> array<vec2u, 3> {
            return array(vec2(x, 1u), vec2(2u, x >> 3u), vec2(~x));
        }
        fn pick(from_all: array<vec2u, 3>, k: u32) -> vec2u { return from_all[k]; }";
    let body = "
        let values = array(x, t, g, 9u, x >> 9u);
        let picked = table(x)[t % 3u].y + pick(table(t), x % 3u)[g & 1u];
        output[i] = fold(fold(values[x % 5u], values[g]), picked);";
    sweep(device, declarations, body, |it| {
        let table = |x: u32| [[x, 1], [2, x >> 3], [!x, !x]];
        let (values, [x, t, g]) =
            ([it.x, it.t, it.g, 9, it.x >> 9], [it.x, it.t, it.g].map(|n| n as usize));
        let picked = table(it.x)[t % 3][1].wrapping_add(table(it.t)[x % 3][g & 1]);
        mix_all([values[x % 5], values[g], picked])
    })
}

fn indexed_constants(device: &Device) -> Checked {
    let declarations = "
        struct Entry { weight: f32, codes: array<i32, 2> }
        const PRIMES = array(2u, 3u, 5u, 7u, 11u, 13u, 17u);
        const ENTRIES = array(Entry(1.5, array(-1, 4)), Entry(8.0, array(6, -9)), Entry());
        const AXIS = vec3(10u, 20u, 30u);";
    let body = "
        let entry = ENTRIES[x % 3u];
        var hash = fold(PRIMES[x % 7u], PRIMES[g]);
        hash = fold(hash, u32(entry.weight * 2.0));
        output[i] = fold(fold(hash, u32(ENTRIES[t % 3u].codes[x & 1u])), AXIS[t % 3u]);";
    sweep(device, declarations, body, |it| {
        let (primes, [x, t, g]) =
            ([2, 3, 5, 7, 11, 13, 17], [it.x, it.t, it.g].map(|n| n as usize));
        let code = [[-1i32, 4], [6, -9], [0, 0]][t % 3][x & 1] as u32;
        mix_all([primes[x % 7], primes[g], [3, 16, 0][x % 3], code, 10 * (it.t % 3 + 1)])
    })
}

fn indexed_vectors_and_matrices(device: &Device) -> Checked {
    let body = "
        var v = vec4(1u, 2u, 3u, 4u);
        v[x % 4u] = t;
        v[g % 4u] += v[t % 4u];
        var m = mat3x2f();
        m[x % 3u] = vec2(5.0, 6.0);
        m[t % 3u][x & 1u] += 10.0;
        let frozen = m;
        let weighted = dot(v, vec4(1u, 1000u, 7u, 77u));
        output[i] = fold(fold(weighted, u32(frozen[g % 3u][t & 1u])), u32(m[x % 3u].y));";
    sweep(device, "", body, |it| {
        let [x, t, g] = [it.x, it.t, it.g].map(|n| n as usize);
        let (mut v, mut m) = ([1, 2, 3, 4], [[0; 2]; 3]);
        v[x % 4] = it.t;
        v[g % 4] += v[t % 4];
        m[x % 3] = [5, 6];
        m[t % 3][x & 1] += 10;
        mix_all([v[0] + 1000 * v[1] + 7 * v[2] + 77 * v[3], m[g % 3][t & 1], m[x % 3][1]])
    })
}

/// An index, taken as unsigned, stops at the last element.
fn indices_are_clamped(device: &Device) -> Checked {
    let declarations = "
        struct Fenced { before: u32, items: array<u32, 3>, after: u32 }
        const CONSTANT = array(4u, 5u, 6u);
        var<private> kept: Fenced;
        var<workgroup> rows: array<Fenced, SIZE>;
        fn digest(f: Fenced) -> u32 {
            return fold(fold(fold(fold(f.before, f.items[0]), f.items[1]), f.items[2]), f.after);
        }";
    let body = "
        let k = select(i32(x % 9u) - 3, i32(x), t % 4u == 3u);
        var local: Fenced;
        var v = vec3(1u, 2u, 3u);
        local.items[k] = 7u;
        kept.items[k] = 8u;
        rows[t].items[k] = 9u;
        v[k] += 10u;
        var hash = fold(fold(digest(local), digest(kept)), digest(rows[t]));
        hash = fold(fold(hash, CONSTANT[k]), array(t, x, g)[k]);
        let entry = mat3x2(1.0, 2.0, 3.0, 4.0, 5.0, 6.0)[k][i32(g) - 1];
        output[i] = fold(fold(hash, v[k]), u32(entry));";
    sweep(device, declarations, body, |it| {
        let k = if it.t % 4 == 3 { it.x } else { (it.x % 9).wrapping_sub(3) }.min(2);
        let digest = |value| mix_all((0..5).map(|at| if at == k + 1 { value } else { 0 }));
        let entry = 2 * k + 1 + it.g.wrapping_sub(1).min(1);
        mix_all([
            digest(7),
            digest(8),
            digest(9),
            4 + k,
            [it.t, it.x, it.g][k as usize],
            k + 11,
            entry,
        ])
    })
}

fn indices_are_clamped_in_buffers(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Fenced { before: u32, items: array<u32, 3>, after: u32 }
         @group(0) @binding(0) var<storage, read_write> fenced: Fenced;
         @group(0) @binding(1) var<uniform> rows: array<vec4u, 2>;
         @group(0) @binding(2) var<uniform> k: i32;
         @compute @workgroup_size(1) fn main() { fenced.items[k] += rows[k][k]; }",
    )?;
    let rows = [[1u32, 2, 3, 4], [10, 20, 30, 40]];
    let mut model = [0u32; 5];
    let mut fenced = device.upload(&[model])?;
    for k in [0, 1, 2, 3, 4, -1, i32::MIN, 1 << 30] {
        device.launch(&kernel, Grid::groups(1), (&mut fenced, rows, k))?;
        let k = k as u32 as usize;
        model[1 + k.min(2)] += rows[k.min(1)][k.min(3)];
    }
    same(&fenced.to_vec()?, &[model])
}

/// A loaded value does not change when its variable does.
fn values_are_copies(device: &Device) -> Checked {
    let declarations = "struct Pair { a: u32, b: array<u32, 2> }";
    let body = "
        var p = Pair(x, array(t, g));
        let before = p;
        p = Pair(p.b[1], array(p.a, p.b[0]));
        p.b = array(p.b[1], p.b[0]);
        p.b[x & 1u] += 1u;
        output[i] = fold(fold(fold(fold(before.b[t & 1u], before.a), p.a), p.b[0]), p.b[1]);";
    sweep(device, declarations, body, |it| {
        let before = [it.t, it.g][it.t as usize & 1];
        mix_all([before, it.x, it.g, it.t + (!it.x & 1), it.x.wrapping_add(it.x & 1)])
    })
}
