//! Standard WGSL that naga, as it comes, rejects or gets wrong.

use anygpu::{Device, Feature, Grid, Kernel, Untyped};
use half::f16;

use crate::check::{Checked, ensure, noise, same};
use crate::features::with_feature;

cases! {
    Case: directives_and_attributes,
    storage_pointers,
    pointers_keep_to_their_view,
    workgroup_and_uniform_pointers,
    tightly_packed_uniforms,
    nested_structs_keep_their_alignment,
    functions_that_end_in_a_loop,
    a_let_is_not_a_constant,
    bitcasts_in_constants,
    elect_and_signed_lanes,
    frexp_of_halves,
    bitcasts_of_halves,
    bitcasts_of_long_integers,
    two_minus_signs,
    swizzle_assignment,
    swizzle_assignment_in_a_loop_header,
    linear_indexing,
    subgroups_in_a_workgroup_of_any_shape,
    long_arrays,
    abstract_arrays_convert,
    private_variables_start_as_any_constant,
    skipped_operands,
}

const DATA: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;";
const MAIN: &str = "fn main(@builtin(local_invocation_index) t: u32)";

/// Runs one workgroup of `kernel` on `before`.
fn turns(device: &Device, kernel: &Kernel, before: &[u32], after: &[u32]) -> Checked {
    let mut data = device.upload(before)?;
    device.launch(kernel, Grid::groups(1), (&mut data,))?;
    same(&data.to_vec()?, after)
}

fn directives_and_attributes(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "enable subgroups;
         requires subgroup_id, pointer_composite_access, /* and */ unrestricted_pointer_parameters;
         diagnostic(off, subgroup_uniformity);
         requires uniform_buffer_standard_layout, packed_4x8_integer_dot_product,;
         {DATA}
         @compute @workgroup_size(2) {MAIN} @diagnostic(off, derivative_uniformity) {{
             @diagnostic(off, subgroup_uniformity) if t == 1u @diagnostic(info, other.rule,) {{
                 data[t] = dot4U8Packed(data[t], 0x01010101u);
             }}
         }}"
    ))?;
    ensure(kernel.features().iter().next().is_none(), "a directive alone needs a feature")?;
    turns(device, &kernel, &[9, 0x0102_0304], &[9, 10])
}

/// One function serves several variables and paths, and passes its pointer on.
fn storage_pointers(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "struct Table {{ hits: atomic<u32>, first: u32, rows: array<array<u32, 2>> }}
         @group(0) @binding(0) var<storage, read_write> table: Table;
         @group(0) @binding(1) var<storage, read_write> other: array<u32>;
         @group(0) @binding(2) var<storage> steps: array<u32>;
         fn last(list: ptr<storage, array<u32>>) -> u32 {{ return list[arrayLength(list) - 1u]; }}
         fn add(cell: ptr<storage, u32, read_write>, step: u32) {{ *cell += step; }}
         fn add_to_row(step: u32, row: ptr<storage, array<u32, 2>, read_write>, at: i32) {{
             add(&row[at], step);
         }}
         fn count(hits: ptr<storage, atomic<u32>, read_write>) {{ atomicAdd(hits, 1u); }}
         @compute @workgroup_size(3) {MAIN} {{
             var i = t;
             let row = &table.rows[i];
             i = 0u;
             add_to_row(last(&steps), row, i32(t % 2u));
             add(&other[t], t);
             if t == 2u {{ add(&table.first, 5u); }}
             count(&table.hits);
         }}"
    ))?;
    let (mut table, mut other) = (device.upload(&[1u32; 8])?, device.upload(&[10u32; 3])?);
    let steps = device.upload(&[7u32, 20, 9])?;
    device.launch(&kernel, Grid::groups(1), (&mut table, &mut other, steps.slice(..2)?))?;
    same(&table.to_vec()?, &[4, 6, 21, 1, 1, 21, 21, 1])?;
    same(&other.to_vec()?, &[10, 11, 12])
}

fn pointers_keep_to_their_view(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         fn double(cell: ptr<storage, u32, read_write>) {{ *cell *= 2u; }}
         @compute @workgroup_size(6) {MAIN} {{ double(&data[i32(t) - 2]); }}"
    ))?;
    let mut data = device.upload(&[1u32, 2, 3, 4, 5])?;
    device.launch(&kernel, Grid::groups(1), (data.slice_mut(1..3)?,))?;
    same(&data.to_vec()?, &[1, 4, 6, 4, 5])
}

/// What is read through a uniform pointer, or by `workgroupUniformLoad`, may guard a barrier.
fn workgroup_and_uniform_pointers(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         @group(0) @binding(1) var<uniform> rounds: u32;
         override size = 4u;
         var<workgroup> ring: array<u32, size>;
         fn rotate(cells: ptr<workgroup, array<u32, size>>, times: ptr<uniform, u32>, t: u32) {{
             for (var i = 0u; i < *times; i++) {{
                 if workgroupUniformLoad(&cells[0]) == 3u {{ return; }}
                 let next = cells[(t + 1u) % size];
                 workgroupBarrier();
                 (*cells)[t] = next;
             }}
         }}
         @compute @workgroup_size(size) {MAIN} {{
             ring[t] = data[t];
             rotate(&ring, &rounds, t);
             data[t] = ring[t];
         }}"
    ))?;
    let mut data = device.upload(&[1u32, 2, 3, 4])?;
    device.launch(&kernel, Grid::groups(1), (&mut data, 3u32))?;
    same(&data.to_vec()?, &[3, 4, 1, 2])
}

fn tightly_packed_uniforms(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         @group(0) @binding(1) var<uniform> shape: array<u32, 3>;
         @compute @workgroup_size(3) {MAIN} {{ data[t] += shape[2u - t]; }}"
    ))?;
    let mut data = device.zeros::<u32>(3)?;
    device.launch(&kernel, Grid::groups(1), (&mut data, [1u32, 2, 3]))?;
    let shape = device.upload(&[0u32, 10, 20, 30])?;
    device.launch(&kernel, Grid::groups(1), (&mut data, shape.slice(1..)?))?;
    same(&data.to_vec()?, &[33, 22, 11])
}

fn functions_that_end_in_a_loop(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         fn root(n: u32) -> u32 {{
             for (var i = 0u; ; i++) {{
                 switch i {{ case 0u {{ break; }} default {{ if i * i >= n {{ return i; }} }} }}
             }}
         }}
         fn early(n: u32) -> u32 {{ return root(n); let unreachable = n + 1u; }}
         @compute @workgroup_size(3) {MAIN} {{ data[t] = early(data[t]); }}"
    ))?;
    turns(device, &kernel, &[0, 49, 50], &[1, 7, 8])
}

fn a_let_is_not_a_constant(device: &Device) -> Checked {
    let bodies = [
        "let zero = 0u; let far = 33u; let outside = -1;
         data[0] = data[0] / zero + (data[0] << far) + array(1u, 2u)[outside];",
        "let zero = none; let top = 0x80000000u; data[0] = data[0] / zero + (top << 1u) + 12u;",
    ];
    bodies.into_iter().try_for_each(|body| {
        let source =
            format!("{DATA} override none = 0u; @compute @workgroup_size(1) {MAIN} {{ {body} }}");
        turns(device, &Kernel::wgsl(&source)?, &[5], &[17])
    })
}

fn bitcasts_in_constants(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         const LOWEST = bitcast<f32>(0xff7fffffu);
         var<private> least = bitcast<i32>(0x80000000u);
         @compute @workgroup_size(1) {MAIN} {{
             const bits = vec2(bitcast<u32>(-1.5f), bitcast<u32>(-2i));
             data[0] = bitcast<u32>(LOWEST);
             data[1] = u32(least);
             data[2] = bits.x;
             data[3] = bits.y;
         }}"
    ))?;
    let expected = [f32::MIN.to_bits(), 1 << 31, (-1.5_f32).to_bits(), u32::MAX - 1];
    turns(device, &kernel, &[0; 4], &expected)
}

/// Every subgroup has at least four lanes.
fn elect_and_signed_lanes(device: &Device) -> Checked {
    let source = format!(
        "enable subgroups; {DATA}
         const THIRD: i32 = 2;
         @compute @workgroup_size(4) fn main(@builtin(subgroup_invocation_id) lane: u32) {{
             let x = lane + 1u;
             var digits = subgroupShuffleXor(x, 1) + 10u * subgroupShuffle(x, 3 - i32(lane))
                 + 100u * subgroupBroadcast(x, THIRD) + 1000u * quadBroadcast(x, 1);
             if subgroupElect() {{ digits += 10000u; }}
             if lane >= 2u {{ digits += 20000u * u32(subgroupElect()); }}
             data[lane] = digits;
         }}"
    );
    with_feature(device, Feature::Subgroups, &source, |kernel| {
        turns(device, kernel, &[0; 4], &[12342, 2331, 22324, 2313])
    })
}

fn frexp_of_halves(device: &Device) -> Checked {
    let source = format!(
        "enable f16; {DATA}
         @compute @workgroup_size(1) {MAIN} {{
             let x = f16(data[0]);
             let exponent: i32 = frexp(x).exp;
             let parts = frexp(vec3(x, frexp(x).fract, -x * 4));
             data[0] = u32(exponent);
             data[1] = u32(dot(parts.exp, vec3i(1, 10, 100)));
             data[2] = u32(parts.fract.z * -16h);
             data[3] = u32(frexp(f32(x) * 1e6).exp);
         }}"
    );
    with_feature(device, Feature::F16, &source, |kernel| {
        turns(device, kernel, &[12, 0, 0, 0], &[4, 604, 12, 24])
    })
}

fn nested_structs_keep_their_alignment(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Outer { first: u32, middle: Middles, @align(8) last: u32 }
         alias Middles = array<Middle, 2>;
         struct Middle { first: u32, inner: Inner, /* } */ last: u32 }
         struct Inner { @align(WORDS * 4) only: u32 }
         const WORDS = 2;
         @group(0) @binding(0) var<storage, read_write> outer: Outer;
         @compute @workgroup_size(1) fn main() {
             outer.middle[1] = Middle(1, Inner(2), 3);
             outer.last = 4;
         }",
    )?;
    let mut words = device.zeros::<u32>(16)?;
    device.launch(&kernel, Grid::groups(1), (Untyped(&mut words),))?;
    same(&words.to_vec()?, &[0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0])
}

fn bitcasts_of_halves(device: &Device) -> Checked {
    let source = format!(
        "enable f16; {DATA}
         @compute @workgroup_size(1) {MAIN} {{
             let reversed = bitcast<vec2i>(bitcast<vec4h>(vec2(data[0], data[1])).wzyx);
             data[0] = bitcast<u32>(bitcast<vec2h>(reversed.x));
             data[1] = bitcast<u32>(bitcast<f32>(bitcast<vec2h>(reversed.y)));
             data[2] = bitcast<u32>(vec2(1h, 2h));
             data[3] = u32(bitcast<vec2h>(0x42004500u).x);
         }}"
    );
    with_feature(device, Feature::F16, &source, |kernel| {
        let halves = noise::<u8>(3, 4).into_iter().map(|n| f16::from(n) + f16::ONE);
        let halves: Vec<_> = halves.map(|half| u32::from(half.to_bits())).collect();
        let word = |low: usize, high: usize| halves[low] | halves[high] << 16;
        let after = [word(3, 2), word(1, 0), 0x4000_3c00, 5];
        turns(device, kernel, &[word(0, 1), word(2, 3), 0, 0], &after)
    })
}

fn bitcasts_of_long_integers(device: &Device) -> Checked {
    let source = format!(
        "{DATA}
         const PAIR = bitcast<vec2u>(bitcast<u64>(-2) >> 4u);
         @compute @workgroup_size(1) {MAIN} {{
             let long = bitcast<i64>(vec2(data[0], data[1]));
             let words = bitcast<vec4u>(vec2(long + 1, -long));
             let halves = bitcast<vec2i>(bitcast<vec2<u64>>(words.wzyx).y);
             data[0] = words.y;
             data[1] = words.w;
             data[2] = u32(halves.x);
             data[3] = PAIR[t + 1u];
         }}"
    );
    with_feature(device, Feature::I64, &source, |kernel| {
        turns(device, kernel, &[u32::MAX, 2, 0, 0], &[3, u32::MAX - 2, 3, u32::MAX >> 4])
    })
}

fn two_minus_signs(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         @compute @workgroup_size(1) {MAIN} {{
             var a = i32(data[0]);
             data[0] = u32(a--a * 2);
             data[1] = u32(--a---1);
             for (a-- /* once */; a > 2; a--) {{ data[2]++; }}
         }}"
    ))?;
    turns(device, &kernel, &[5, 0, 0], &[15, 4, 2])
}

/// The target is evaluated once, and a compound assignment reads it before its right side runs.
fn swizzle_assignment(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "requires swizzle_assignment;
         struct Named { xy: u32, rg: vec2u }
         @group(0) @binding(0) var<storage, read_write> rows: array<vec4u>;
         var<private> calls = 0u;
         fn next() -> u32 { calls++; return calls - 1u; }
         fn spoil() -> u32 { rows[1] = vec4(50); return 2u; }
         fn swap(p: ptr<function, vec2u>) { p.yx = *p; }
         @compute @workgroup_size(1) fn main() {
             rows[next()].wx = rows[0].xw;
             rows[next()].gb *= spoil();
             let row = &rows[next()];
             ((*row).wzy).zx += vec2(10, 20);
             row.zx[calls - 2u] = 7;
             row.xz.y++;
             var named: Named;
             named.xy = calls;
             named.rg.yx = vec2u(vec2f(1, 2) * mat2x2(1, 1, 0, 4));
             swap(&named.rg);
             rows[3].zyx = vec3(named.xy, named.rg);
         }",
    )?;
    let mut rows = device.upload(&[[1u32, 2, 3, 4]; 4])?;
    device.launch(&kernel, Grid::groups(1), (&mut rows,))?;
    same(rows.to_vec()?.as_flattened(), &[4, 2, 3, 1, 50, 4, 6, 50, 7, 12, 4, 24, 8, 3, 3, 4])
}

fn swizzle_assignment_in_a_loop_header(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         @compute @workgroup_size(1) {MAIN} {{
             var v: vec3u;
             for (v.zx = vec2(1, 2); v.x < 20u; v.zx = vec2(v.x, v.x + v.z)) {{
                 if v.x == 5u {{ continue; }}
                 let v = v.x;
                 data[0] += v;
             }}
             for (var i = 1u; ; v.yz += vec2(i)) {{ i *= 2u; if i > 4u {{ break; }} }}data[1] = v.y;
         }}"
    ))?;
    turns(device, &kernel, &[0, 0], &[2 + 3 + 8 + 13, 2 + 4])
}

fn linear_indexing(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "requires linear_indexing; {DATA}
         override height = 3u;
         struct Inputs {{ @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_index) group: u32 }}
         fn code(inputs: Inputs) -> u32 {{ return dot(inputs.id, vec3(1, 10, 100)) + 1000 * inputs.group; }}
         @compute @workgroup_size(2, height, 2)
         fn main(@builtin(global_invocation_index) i: u32, inputs: Inputs,) {{ data[i] = code(inputs); }}"
    ))?;
    let mut data = device.zeros::<u32>(6 * 6 * 4)?;
    device.launch(&kernel, Grid::groups_3d(3, 2, 2), (&mut data,))?;
    let expected = (0..6 * 6 * 4).map(|i| {
        let (x, y, z) = (i % 6, i / 6 % 6, i / 36);
        x + 10 * y + 100 * z + 1000 * (x / 2 + 3 * (y / 3) + 6 * (z / 2))
    });
    same(&data.to_vec()?, &expected.collect::<Vec<u32>>())
}

/// Each subgroup has one first lane, and the ids of the invocations still have the kernel's shape.
fn subgroups_in_a_workgroup_of_any_shape(device: &Device) -> Checked {
    let source = "enable subgroups;
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> lanes: atomic<u32>;
        @compute @workgroup_size(3, 5, 4) fn main(
            @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
            @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) subgroup: u32,
            @builtin(num_subgroups) subgroups: u32,
        ) {
            let count = subgroupAdd(1u);
            if lane == 0u && subgroup < subgroups { atomicAdd(&lanes, count); }
            workgroupBarrier();
            data[dot(id, vec3(1, 6, 60))] = dot(local, vec3(1, 10, 100)) + 1000u * atomicLoad(&lanes);
        }";
    with_feature(device, Feature::Subgroups, source, |kernel| {
        let mut data = device.zeros::<u32>(240)?;
        device.launch(kernel, Grid::groups_3d(2, 2, 1), (&mut data,))?;
        let expected = (0..240).map(|i| i % 3 + 10 * (i / 6 % 5) + 100 * (i / 60) + 60_000);
        same(&data.to_vec()?, &expected.collect::<Vec<u32>>())
    })
}

fn long_arrays(device: &Device) -> Checked {
    let numbers: String = (0..2050).map(|i| format!("{},", 3 * i)).collect();
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         const TABLE = array({numbers});
         fn at(table: array<u32, 2050>, i: u32) -> u32 {{ return table[i]; }}
         @compute @workgroup_size(3) {MAIN} {{
             let i = data[t];
             data[t] = u32(TABLE[i]) + 10000u * at(TABLE, i);
         }}"
    ))?;
    turns(device, &kernel, &[2046, 2047, 2048], &[61_386_138, 61_416_141, 61_446_144])
}

fn abstract_arrays_convert(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         const ROW = array(1, 4294967295);
         @compute @workgroup_size(2) {MAIN} {{
             let rows = array(ROW, array(t, 5), array(6, 7));
             data[t] = rows[t][1] - rows[2][t];
         }}"
    ))?;
    turns(device, &kernel, &[0, 0], &[u32::MAX - 6, u32::MAX - 1])
}

fn private_variables_start_as_any_constant(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         const NEG_INF = bitcast<f32>(0xff800000u);
         override scale = 6.0;
         var<private> t = NEG_INF;
         var<private> parts = array(modf(2.5), modf(scale));
         var<private> power = frexp(vec2(scale, 0.75));
         fn most(x: f32) -> f32 {{ t = max(t, x); return t; }}
         @compute @workgroup_size(2) {MAIN} {{
             parts[1] = modf(-most(-f32(data[t])));
             data[t] = u32(parts[t].whole) + 10u * u32(power.exp.x);
         }}"
    ))?;
    turns(device, &kernel, &[7, 8], &[32, 38])
}

fn skipped_operands(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "{DATA}
         override n = 0u;
         @compute @workgroup_size(1) {MAIN} {{
             var pair = vec2(t);
             data[0] = u32(n != 0u && t / n > 12u / n);
             data[1] = u32(true || (pair[2] << 40u) > 1 / 0);
         }}"
    ))?;
    turns(device, &kernel, &[9, 9], &[0, 1])
}
