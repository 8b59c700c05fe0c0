//! Random expressions that are valid and exact whether their leaves are constants or not.
//!
//! A float is always a whole number from -8 to 8, so that no sum or product is rounded.

use std::fmt;

use fastrand::Rng;

/// A scalar if `len` is 1, and otherwise a vector.
#[derive(Clone, Copy)]
pub(crate) struct Type {
    pub(crate) scalar: &'static str,
    pub(crate) len: usize,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.len {
            1 => f.write_str(self.scalar),
            len => write!(f, "vec{len}<{}>", self.scalar),
        }
    }
}

// A letter after `$` is a hole: `T` has the type being made, `S` its scalar type, `B` and `U` are
// `bool` and `u32` in its shape, `b` and `u` are scalars of those, and `N` is any number in its
// shape. `@T` is the name of the type, `@S` that of its scalar, and `@I` that of `i32` in its shape.
const ANY: &[&str] = &[
    "@T()",
    "@T($S)",
    "@T($T)",
    "@T($N)",
    "select($T, $T, $B)",
    "select($T, $T, $b)",
    "array($T, $T, @T())[$u % 3u]",
    "array<array<@T, 2>, 2>(array($T, $T), array<@T, 2>())[$u % 2u][1]",
];
const BOOLS: &[&str] =
    &["(!$T)", "($T & $T)", "($T | $T)", "($T == $T)", "($U < $U)", "($U != $U)"];
const NUMBERS: &[&str] = &["abs($T)", "min($T, $T)", "max($T, $T)", "clamp($T, @T(1), @T(5))"];
const INTEGERS: &[&str] = &[
    "($T + $T)",
    "($S - $T)",
    "($T * $T)",
    "($T / max($T, @T(1)))",
    "($T % max($S, @S(1)))",
    "(~$T)",
    "($T ^ $T)",
    "($T >> ($U % 32u))",
    "(($T & @T(15)) << ($U % 24u))",
    "countOneBits($T)",
    "countLeadingZeros($T)",
    "countTrailingZeros($T)",
    "firstLeadingBit($T)",
    "firstTrailingBit($T)",
    "reverseBits($T)",
    "extractBits($T, $u % 16u, $u % 16u)",
    "insertBits($T, $T, $u % 16u, $u % 16u)",
    "@T(dot(vec3($S), vec3($S, vec2<@S>())))",
];
/// Each is then rounded, and clamped.
const FLOATS: &[&str] = &[
    "-$T",
    "$T + $S",
    "$T * $T",
    "$T / 2.0",
    "sign($T)",
    "step($T, $T)",
    "fma($T, $T, $T)",
    "mix($T, $T, 0.5)",
    "ldexp($T, @I(1))",
    "modf($T / 4.0).whole",
    "@T(determinant(mat2x2(vec2($S), vec2($S, $S))))",
    "@T((transpose(mat2x3(vec3(vec2<@S>(), $S), vec3($S))) * vec3($S, vec2($S))).x)",
];

pub(crate) struct Generator<'a> {
    pub(crate) random: Rng,
    /// The scalar types other than `bool`.
    pub(crate) numbers: &'a [&'static str],
    /// The type and the value of each leaf, which an expression calls `leaf0`, `leaf1` and so on.
    pub(crate) leaves: Vec<(&'static str, i8)>,
}

impl Generator<'_> {
    pub(crate) fn any_type(&mut self) -> Type {
        let scalar = self.numbers.get(self.random.usize(..=self.numbers.len())).unwrap_or(&"bool");
        Type { scalar, len: self.random.usize(1..=4) }
    }

    pub(crate) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let is_float = ty.scalar.starts_with('f');
        let own = match ty.scalar {
            "bool" => BOOLS,
            _ if self.random.u8(..4) == 0 => NUMBERS,
            _ if is_float => FLOATS,
            _ => INTEGERS,
        };
        let rules = match self.random.u8(..6) {
            0 if ty.len > 1 => return self.vector(ty, depth),
            0 | 1 => return self.swizzle(ty, depth),
            2 => ANY,
            _ => own,
        };
        let rule = rules[self.random.usize(..rules.len())];
        let text = self.fill(rule, ty, depth);
        if rules == FLOATS { format!("clamp(floor({text}), {ty}(-8), {ty}(8))") } else { text }
    }

    fn fill(&mut self, rule: &str, ty: Type, depth: u32) -> String {
        let signed = Type { scalar: "i32", ..ty }.to_string();
        let named =
            rule.replace("@T", &ty.to_string()).replace("@S", ty.scalar).replace("@I", &signed);
        let mut pieces = named.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for (hole, rest) in pieces.map(|piece| piece.split_at(1)) {
            let (scalar, len) = match hole {
                "S" => (ty.scalar, 1),
                "B" => ("bool", ty.len),
                "U" => ("u32", ty.len),
                "b" => ("bool", 1),
                "u" => ("u32", 1),
                "N" => (self.numbers[self.random.usize(..self.numbers.len())], ty.len),
                _ => (ty.scalar, ty.len),
            };
            let (part, part_type) =
                (self.expression(Type { scalar, len }, depth), Type { scalar, len });
            // Every type holds these.
            text += &if hole == "N" {
                format!("clamp({part}, {part_type}(0), {part_type}(8))")
            } else {
                part
            };
            text += rest;
        }
        text
    }

    /// A vector of smaller ones, with or without its type.
    fn vector(&mut self, ty: Type, depth: u32) -> String {
        let (mut parts, mut left) = (Vec::new(), ty.len);
        while left > 0 {
            let len = self.random.usize(1..=left);
            parts.push(self.expression(Type { len, ..ty }, depth));
            left -= len;
        }
        let name = if self.random.bool() { ty.to_string() } else { format!("vec{}", ty.len) };
        format!("{name}({})", parts.join(", "))
    }

    fn swizzle(&mut self, ty: Type, depth: u32) -> String {
        let len = self.random.usize(2..=4);
        let letters: String =
            (0..ty.len).map(|_| ['x', 'y', 'z', 'w'][self.random.usize(..len)]).collect();
        format!("{}.{letters}", self.vector(Type { len, ..ty }, depth))
    }

    fn leaf(&mut self, ty: Type) -> String {
        if ty.len > 1 {
            return if self.random.u8(..4) == 0 { format!("{ty}()") } else { self.vector(ty, 0) };
        }
        let range = match ty.scalar {
            "bool" => 0..=1,
            "u32" | "u64" => 0..=8,
            _ => -8..=8,
        };
        self.leaves.push((ty.scalar, self.random.i8(range)));
        format!("leaf{}", self.leaves.len() - 1)
    }
}
