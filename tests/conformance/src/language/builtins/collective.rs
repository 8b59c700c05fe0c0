//! Functions through which invocations work together: those of subgroups, and atomics.

use anygpu::{Device, Feature};

use super::{F16, F32, F64, I16, I32, I64, Type, U16, U32, U64};
use crate::check::{Checked, during, needs, same};

cases! { Case: subgroups_of_32_bits, subgroups_of_f16, subgroups_of_f64, subgroups_of_i16, subgroups_of_i64,
atomics_of_32_bits, atomics_of_f32, atomics_of_i64 }

/// One workgroup is one quad, so that the subgroup's size does not matter.
const LANES: [i32; 4] = [3, 6, 2, 7];

/// A call on `x`, and its result in each lane.
const OF_NUMBERS: [(&str, [i32; 4]); 18] = [
    ("subgroupAdd(x)", [18; 4]),
    ("subgroupMul(x)", [252; 4]),
    ("subgroupMin(x)", [2; 4]),
    ("subgroupMax(x)", [7; 4]),
    ("subgroupInclusiveAdd(x)", [3, 9, 11, 18]),
    ("subgroupExclusiveAdd(x)", [0, 3, 9, 11]),
    ("subgroupInclusiveMul(x)", [3, 18, 36, 252]),
    ("subgroupExclusiveMul(x)", [1, 3, 18, 36]),
    ("subgroupBroadcastFirst(x)", [3; 4]),
    ("subgroupBroadcast(x, 2u)", [2; 4]),
    ("subgroupShuffle(x, 3u - t)", [7, 2, 6, 3]),
    ("subgroupShuffleXor(x, 1u)", [6, 3, 7, 2]),
    ("select(subgroupShuffleUp(x, 1u), x, t == 0u)", [3, 3, 6, 2]),
    ("select(subgroupShuffleDown(x, 1u), x, t == 3u)", [6, 2, 7, 7]),
    ("quadBroadcast(x, 1u)", [6; 4]),
    ("quadSwapX(x)", [6, 3, 7, 2]),
    ("quadSwapY(x)", [2, 7, 3, 6]),
    ("quadSwapDiagonal(x)", [7, 2, 6, 3]),
];

const OF_INTEGERS: [(&str, [i32; 4]); 3] =
    [("subgroupAnd(x)", [2; 4]), ("subgroupOr(x)", [7; 4]), ("subgroupXor(x)", [0; 4])];

fn subgroups(device: &Device, ty: Type) -> Checked {
    needs(device, &[Feature::Subgroups]).and(needs(device, ty.feature.as_slice()))?;
    let rows: Vec<_> = OF_NUMBERS
        .iter()
        .chain(OF_INTEGERS.iter().filter(|_| !ty.is_float() && ty.bytes > 2))
        .collect();
    let results = |row: &&(_, [i32; 4])| row.1.map(|it| ty.bits(it.into()));
    let expected: Vec<_> = rows.iter().flat_map(results).collect();
    [("input[t]", ""), ("vec3(T(1), T(), input[t])", ".z")].into_iter().try_for_each(|(x, pick)| {
        let statements = rows
            .iter()
            .enumerate()
            .map(|(row, (call, _))| format!("output[{row}u * 4u + t] = {call}{pick};\n"));
        let kernel = format!(
            "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) t: u32) {{
                 let x = {x};
                 {}
             }}",
            statements.collect::<String>()
        );
        let input = LANES.map(|it| ty.bits(it.into()));
        during(format_args!("four results for each call on `{x}` of {}", ty.name), || {
            same(&ty.launch(device, &kernel, &input, ("T", expected.len()))?, &expected)
        })
    })
}

fn subgroups_of_32_bits(device: &Device) -> Checked {
    [I32, U32, F32].into_iter().try_for_each(|ty| subgroups(device, ty))
}

fn subgroups_of_f16(device: &Device) -> Checked {
    subgroups(device, F16)
}

fn subgroups_of_f64(device: &Device) -> Checked {
    subgroups(device, F64)
}

fn subgroups_of_i16(device: &Device) -> Checked {
    [I16, U16].into_iter().try_for_each(|ty| subgroups(device, ty))
}

fn subgroups_of_i64(device: &Device) -> Checked {
    [I64, U64].into_iter().try_for_each(|ty| subgroups(device, ty))
}

/// A call on a cell that holds 12, with an `x` of 6, and what the cell then holds.
const UPDATES: [(&str, i32); 10] = [
    ("atomicLoad(cell)", 12),
    ("atomicAdd(cell, x)", 18),
    ("atomicSub(cell, x)", 6),
    ("atomicExchange(cell, x)", 6),
    ("atomicMin(cell, x)", 6),
    ("atomicMax(cell, x)", 12),
    ("atomicAnd(cell, x)", 4),
    ("atomicOr(cell, x)", 14),
    ("atomicXor(cell, x)", 10),
    ("atomicCompareExchangeWeak(cell, x, x).old_value", 12),
];

fn atomics(device: &Device, ty: Type) -> Checked {
    let updates = if ty.is_float() { &UPDATES[..4] } else { &UPDATES };
    let statements = updates.iter().enumerate().map(|(row, (call, _))| {
        format!(
            "atomicStore(cell, x + x);
             atomicStore(&output[{}], {call});
             atomicStore(&output[{}], atomicLoad(cell));\n",
            2 * row + 1,
            2 * row + 2,
        )
    });
    let kernel = format!(
        "@compute @workgroup_size(1) fn main() {{
             let x = input[0];
             let cell = &output[0];
             {}
             atomicStore(cell, x);
         }}",
        statements.collect::<String>()
    );
    let results = updates.iter().flat_map(|&(_, after)| [12, after]);
    let expected: Vec<_> = [6].into_iter().chain(results).map(|it| ty.bits(it.into())).collect();
    let got = ty.launch(device, &kernel, &[ty.bits(6.0)], ("atomic<T>", expected.len()))?;
    during(ty.name, || same(&got, &expected))
}

fn atomics_of_32_bits(device: &Device) -> Checked {
    [I32, U32].into_iter().try_for_each(|ty| atomics(device, ty))
}

fn atomics_of_f32(device: &Device) -> Checked {
    needs(device, &[Feature::F32Atomics]).and_then(|()| atomics(device, F32))
}

fn atomics_of_i64(device: &Device) -> Checked {
    needs(device, &[Feature::I64Atomics])?;
    [I64, U64].into_iter().try_for_each(|ty| atomics(device, ty))
}
