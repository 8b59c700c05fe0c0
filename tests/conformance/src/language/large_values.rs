//! Arrays and structs of many scalars are values too: a copy does not change with its source.

use anygpu::{Device, Grid, Kernel, Untyped};

use crate::check::{Checked, noise, same};

cases! { Case:
    huge_elements_are_copied,
    copies_keep_to_their_view,
    a_value_outlives_a_write,
    a_member_outlives_a_write,
    several_returns,
    calls_and_constructors,
    arguments_from_every_kind_of_memory,
    workgroup_memory,
    volatile_storage,
}

const LEN: usize = 300;
type Row = [u32; LEN];

/// Runs a workgroup of two, whose `rows` are six arbitrary `Row`s, and compares with `model`.
fn changes(
    device: &Device,
    declarations: &str,
    body: &str,
    model: impl FnOnce(&mut [Row]),
) -> Checked {
    let kernel = Kernel::wgsl(&format!(
        "const LEN = {LEN}u; alias Row = array<u32, LEN>;
         @group(0) @binding(0) var<storage, read_write> rows: array<Row>;
         {declarations}
         @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {{ {body} }}"
    ))?;
    let mut rows = noise::<Row>(1, 6);
    let mut on_device = device.upload(rows.as_flattened())?;
    device.launch(&kernel, Grid::groups(1), (Untyped(&mut on_device),))?;
    model(&mut rows);
    same(&on_device.to_vec()?, rows.as_flattened())
}

fn huge_elements_are_copied(device: &Device) -> Checked {
    const WORDS: usize = 2 + 300 * 1000;
    let kernel = Kernel::wgsl(
        "struct Huge { first: u32, grid: array<array<f32, 1000>, 300>, last: u32 }
         @group(0) @binding(0) var<storage, read_write> all: array<Huge>;
         @compute @workgroup_size(1) fn main() { all[1] = all[0]; all[0] = Huge(); }",
    )?;
    let words = noise::<u16>(2, 2 * WORDS).into_iter().map(f32::from).collect::<Vec<_>>();
    let mut all = device.upload(&words)?;
    device.launch(&kernel, Grid::groups(1), (Untyped(&mut all),))?;
    same(&all.to_vec()?, &[&vec![0.0; WORDS], &words[..WORDS]].concat())
}

fn copies_keep_to_their_view(device: &Device) -> Checked {
    let body = "rows[t] = rows[6u + t]; rows[6u + t] = rows[2];";
    changes(device, "", body, |rows| rows[..2].fill([0; LEN]))
}

fn a_value_outlives_a_write(device: &Device) -> Checked {
    let body = "let first = rows[t];
        rows[t] = rows[2u + t];
        rows[2u + t] = first;
        // Each turn must still see what was there before the loop.
        let last = rows[4u + t];
        for (var i = 0u; i < LEN; i++) { rows[4u + t][i] = last[LEN - 1u - i]; }
        let before_call = rows[t];
        clear(t);
        rows[t][1] = before_call[0];";
    changes(device, "fn clear(t: u32) { rows[t][0] = 0u; }", body, |rows| {
        for t in 0..2 {
            rows.swap(t, 2 + t);
            rows[4 + t].reverse();
            (rows[t][1], rows[t][0]) = (rows[t][0], 0);
        }
    })
}

fn a_member_outlives_a_write(device: &Device) -> Checked {
    let declarations = "struct Two { a: Row, b: Row } var<private> two: Two;
        fn other(t: u32) -> Row { return rows[2u + t]; }";
    let body = "two.a = rows[t];
        let old = two;
        for (var i = 0u; i < 3u; i++) {
            rows[4u + t][i] = old.a[t];
            two.a[t] = other(t)[i];
        }";
    changes(device, declarations, body, |rows| {
        for t in 0..2 {
            let first = rows[t][t];
            rows[4 + t][..3].fill(first);
        }
    })
}

fn several_returns(device: &Device) -> Checked {
    let declarations =
        "fn pick(first: bool, a: Row, b: Row) -> Row { if first { return a; } return b; }";
    let body = "var own = rows[2u + t];
        rows[4u + t] = pick(t == 0u, rows[t], own);
        rows[t] = own;";
    changes(device, declarations, body, |rows| {
        (rows[4], rows[5]) = (rows[0], rows[3]);
        rows.copy_within(2..4, 0);
    })
}

fn calls_and_constructors(device: &Device) -> Checked {
    let table: String = (0..LEN).map(|at| format!("{},", at * at)).collect();
    let declarations = format!(
        "struct Two {{ a: Row, tag: u32, b: Row }}
         const SQUARES = Row({table});
         var<private> kept = Two(Row(), 7u, SQUARES);
         fn plus(a: Row, b: Row) -> Row {{
             var sum = a;
             for (var i = 0u; i < LEN; i++) {{ sum[i] += b[i]; }}
             return sum;
         }}
         fn overwrite(old: Row, p: ptr<function, Row>) -> u32 {{ p[0] = 1u; return old[0]; }}"
    );
    let body = "var two = Two(Row(), 3u, SQUARES);
        two.a = plus(plus(rows[t], Row()), plus(kept.b, kept.a));
        two = Two(two.b, two.tag + kept.tag, two.a);
        var own = two.b;
        own[1] = overwrite(own, &own) + overwrite(two.a, &two.a) + two.tag + two.a[0];
        rows[t] = own;
        rows[2u + t] = array(two.a, rows[4])[t];";
    changes(device, &declarations, body, |rows| {
        for row in &mut rows[..2] {
            (0..).zip(&mut *row).for_each(|(at, it): (u32, _)| *it = it.wrapping_add(at * at));
            (row[0], row[1]) = (1, row[0].wrapping_add(11));
        }
        rows[2] = std::array::from_fn(|at| (at * at).max(1) as u32);
        rows[3] = rows[4];
    })
}

fn arguments_from_every_kind_of_memory(device: &Device) -> Checked {
    let declarations = "var<workgroup> near: array<Row, 2>; var<private> own: array<Row, 2>;
        fn ends(a: Row, b: Row) -> u32 { return a[0] - b[LEN - 1u]; }
        fn relay(a: Row, b: Row) -> u32 { return ends(b, a); }
        fn spoil(row: Row, t: u32) -> u32 { rows[t][5] = 0u; return row[5]; }
        fn wait(row: Row, t: u32) -> u32 {
            workgroupBarrier();
            near[t][7] = 0u;
            workgroupBarrier();
            return row[7];
        }";
    let body = "near[t] = rows[t];
        own[t] = rows[2u + t];
        var local = array(Row(), rows[t]);
        workgroupBarrier();
        let first = relay(near[t], own[t]) + relay(local[1], rows[2u + t]);
        rows[4u + t][0] = first + spoil(rows[t], t) + wait(near[1u - t], t);";
    changes(device, declarations, body, |rows| {
        for t in 0..2 {
            let first = rows[2 + t][0].wrapping_sub(rows[t][LEN - 1]).wrapping_mul(2);
            rows[4 + t][0] = first.wrapping_add(rows[t][5]).wrapping_add(rows[1 - t][7]);
            rows[t][5] = 0;
        }
    })
}

fn workgroup_memory(device: &Device) -> Checked {
    let declarations = "struct Board { count: atomic<u32>, rows: array<Row, 2> }
        var<workgroup> board: Board;";
    let body = "rows[4u + t] = board.rows[t];
        board.rows[t] = rows[t];
        let other = workgroupUniformLoad(&board.rows[1]);
        let mine = board.rows[t];
        workgroupBarrier();
        board.rows[1u - t] = Row();
        workgroupBarrier();
        rows[t] = other;
        rows[2u + t] = mine;
        rows[2u + t][0] = atomicLoad(&board.count);";
    changes(device, declarations, body, |rows| {
        rows.copy_within(..2, 2);
        (rows[0], rows[2][0], rows[3][0]) = (rows[1], 0, 0);
        rows[4..].fill([0; LEN]);
    })
}

/// Its accesses are made in another way, which must still move every kind of value.
fn volatile_storage(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Cell { place: vec2f, count: i32, list: array<u32, 129> }
         @coherent @group(0) @binding(0) var<storage, read> source: array<Cell>;
         @volatile @group(0) @binding(1) var<storage, read_write> first: array<Cell>;
         @coherent @group(0) @binding(2) var<storage, read_write> second: array<Cell>;
         @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) t: u32) {
             first[t] = source[t];
             second[t] = first[t];
         }",
    )?;
    let words: Vec<_> = noise::<u16>(3, 3 * 132).into_iter().map(f32::from).collect();
    let [mut first, mut second] = [device.zeros::<f32>(words.len())?, device.zeros(words.len())?];
    let source = device.upload(&words)?;
    let arguments = (Untyped(&source), Untyped(&mut first), Untyped(&mut second));
    device.launch(&kernel, Grid::groups(1), arguments)?;
    same(&second.to_vec()?, &words)
}
