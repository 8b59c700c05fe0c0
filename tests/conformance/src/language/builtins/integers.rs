//! Functions of integers.

use anygpu::Device;
use half::f16;

use super::{Type, U32, evaluate};
use crate::check::{Checked, ensure};

/// One component of each operand, as a number and as the WGSL names them.
struct Given {
    a: i128,
    b: i128,
    c: i128,
    m: u32,
    n: u32,
    width: u32,
    is_signed: bool,
    /// All of `a` dotted with all of `b`.
    dot: i128,
}

impl Given {
    /// The bits of `a`, lowest first.
    fn bits(&self) -> impl DoubleEndedIterator<Item = bool> + ExactSizeIterator {
        (0..self.width).map(|at| self.a >> at & 1 == 1)
    }

    /// The offset and the count that `m` and `n` come to.
    fn field(&self) -> (u32, u32) {
        let offset = self.m.min(self.width);
        (offset, self.n.min(self.width - offset))
    }
}

type Row = (&'static str, fn(&Given) -> i128);

fn position(found: Option<usize>) -> i128 {
    found.map_or(-1, |at| at as i128)
}

const EVERY_TYPE: [Row; 15] = [
    ("abs(a)", |it| it.a.abs()),
    ("min(a, b)", |it| it.a.min(it.b)),
    ("max(a, b)", |it| it.a.max(it.b)),
    ("clamp(a, min(b, c), max(b, c))", |it| it.a.clamp(it.b.min(it.c), it.b.max(it.c))),
    ("select(a, b, b < c)", |it| if it.b < it.c { it.b } else { it.a }),
    ("select(a, b, m < n)", |it| if it.m < it.n { it.b } else { it.a }),
    ("bitcast<V>(a)", |it| it.a),
    ("countOneBits(a)", |it| it.bits().filter(|&set| set).count() as i128),
    ("countLeadingZeros(a)", |it| it.bits().rev().take_while(|set| !set).count() as i128),
    ("countTrailingZeros(a)", |it| it.bits().take_while(|set| !set).count() as i128),
    ("reverseBits(a)", |it| it.bits().fold(0, |all, set| all << 1 | i128::from(set))),
    ("firstLeadingBit(a)", |it| position(it.bits().rposition(|set| set != (it.a < 0)))),
    ("firstTrailingBit(a)", |it| position(it.bits().position(|set| set))),
    ("extractBits(a, m, n)", |it| {
        let (offset, count) = it.field();
        let field = (it.a >> offset).rem_euclid(1 << count);
        field - (i128::from(it.is_signed && count > 0 && field >> (count - 1) == 1) << count)
    }),
    ("insertBits(a, b, m, n)", |it| {
        let (offset, count) = it.field();
        let mask = ((1 << count) - 1) << offset;
        it.a & !mask | it.b << offset & mask
    }),
];

pub(super) fn check(device: &Device, ty: Type) -> Checked {
    [1, 3].into_iter().try_for_each(|len| {
        let mut rows = EVERY_TYPE.to_vec();
        rows.extend(ty.name.starts_with('i').then_some::<Row>(("sign(a)", |it| it.a.signum())));
        rows.extend((len > 1).then_some::<Row>(("dot(a, b)", |it| it.dot)));
        table(device, (ty, len), &rows)
    })
}

fn table(device: &Device, (ty, len): (Type, usize), rows: &[Row]) -> Checked {
    let mut random = fastrand::Rng::with_seed(1);
    // Runs of zeros and of ones at either end, from none to the whole number.
    let operand = || {
        let bits = i128::from(random.u64(..) >> (64 - ty.width()) >> random.u32(..ty.width()));
        let bits = if random.u8(..8) == 0 { 0 } else { bits << random.u32(..ty.width()) };
        ty.wrap(if random.bool() { bits } else { !bits })
    };
    let expressions: Vec<_> = rows.iter().map(|row| row.0).collect();
    evaluate(device, (ty, len), &expressions, operand, |row, operands, [m, n], k, got| {
        let [a, b, c] = operands.map(|vector| vector.map(|bits| ty.integer(bits)));
        let dot = (0..3).map(|k| i128::from(ty.wrap(a[k].wrapping_mul(b[k])))).sum();
        let (width, is_signed) = (ty.width(), ty.name.starts_with('i'));
        let [a, b, c] = [a[k], b[k], c[k]];
        let expected = ty.wrap(rows[row].1(&Given { a, b, c, m, n, width, is_signed, dot }));
        ensure(
            got == expected,
            format_args!(
                "a = {a}, b = {b}, c = {c}, m = {m}, n = {n}: got {got:#x}, not {expected:#x}"
            ),
        )
    })
}

/// Unpacking and then packing gives the word back, and one component shows that they are in order.
pub(super) fn check_packing(device: &Device) -> Checked {
    fn bytes(word: i128) -> [u8; 4] {
        (word as u32).to_le_bytes()
    }
    fn from_bytes(bytes: [u8; 4]) -> i128 {
        u32::from_le_bytes(bytes).into()
    }
    fn dot(it: &Given, number: fn(u8) -> i128) -> i128 {
        bytes(it.a).into_iter().zip(bytes(it.b)).map(|(a, b)| number(a) * number(b)).sum()
    }
    let rows: [Row; 17] = [
        ("pack4xU8(unpack4xU8(a) + 256u)", |it| it.a),
        ("pack4xI8(unpack4xI8(a) - 256)", |it| it.a),
        ("unpack4xU8(a).y", |it| bytes(it.a)[1].into()),
        ("unpack4xI8(a).z", |it| bytes(it.a)[2].cast_signed().into()),
        ("pack4xU8Clamp(unpack4xU8(a) * 2u)", |it| {
            from_bytes(bytes(it.a).map(|it| it.saturating_mul(2)))
        }),
        ("pack4xI8Clamp(unpack4xI8(a) * 2)", |it| {
            from_bytes(bytes(it.a).map(|it| it.cast_signed().saturating_mul(2).cast_unsigned()))
        }),
        ("dot4U8Packed(a, b)", |it| dot(it, i128::from)),
        ("dot4I8Packed(a, b)", |it| dot(it, |byte| byte.cast_signed().into())),
        ("pack4x8unorm(unpack4x8unorm(a))", |it| it.a),
        ("pack2x16unorm(unpack2x16unorm(a))", |it| it.a),
        // The lowest field unpacks as the next one does.
        ("pack4x8snorm(unpack4x8snorm(a | 0x01010101u))", |it| it.a | 0x0101_0101),
        ("pack2x16snorm(unpack2x16snorm(a | 0x00010001u))", |it| it.a | 0x0001_0001),
        ("round(unpack4x8unorm(a).w * 255.0)", |it| bytes(it.a)[3].into()),
        ("i32(round(unpack2x16snorm(a | 1u).x * 32767.0))", |it| (it.a as i16 | 1).into()),
        // These halves are normal.
        ("pack2x16float(unpack2x16float((a & 0xbfffbfffu) | 0x04000400u))", |it| {
            it.a & 0xbfff_bfff | 0x0400_0400
        }),
        ("bitcast<u32>(unpack2x16float((a & 0xbfffffffu) | 0x04000000u).y)", |it| {
            f16::from_bits((it.a >> 16) as u16 & 0xbfff | 0x0400).to_f32().to_bits().into()
        }),
        ("u32(all(vec2(a, b) < vec2(c))) + 2u * u32(any(vec2(a, b) < vec2(c)))", |it| {
            i128::from(it.a.max(it.b) < it.c) + 2 * i128::from(it.a.min(it.b) < it.c)
        }),
    ];
    table(device, (U32, 1), &rows)
}
