//! An expression for each operation. Operands are names or literals, so precedence never matters.

use anygpu_compiler::ir::{Address, AtomicOp, BinaryOp, Bound, Op, Space, Type, UnaryOp, Value};

use super::Writer;

// A cast that is out of range is undefined in C++.
const TO_SIGNED: &str = "static __device__ inline unsigned to_signed(float x) {
    return x >= 0x1p31f ? 0x7fffffffu : x > -0x1p31f ? (unsigned)(int)x : x == x ? 0x80000000u : 0u;
}";
const TO_UNSIGNED: &str = "static __device__ inline unsigned to_unsigned(float x) {
    return x >= 0x1p32f ? 0xffffffffu : x > 0.0f ? (unsigned)x : 0u;
}";
const COMPARE_EXCHANGE: &str = "template <int scope>
static __device__ inline unsigned compare_exchange(unsigned* at, unsigned old, unsigned value) {
    __hip_atomic_compare_exchange_strong(at, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);
    return old;
}";

impl Writer<'_> {
    /// A value's name, or its literal.
    pub(super) fn operand(&self, value: Value) -> String {
        match (self.function.constant(value), self.function.ty(value)) {
            (None, _) => format!("v{}", self.inventory.number(value)),
            (Some(bits), Type::Bool) => (bits != 0).to_string(),
            (Some(bits), Type::I32) => format!("{bits}u"),
            (Some(bits), Type::F32) => match f32::from_bits(bits) {
                float if !float.is_finite() => format!("__uint_as_float({bits:#x}u)"),
                float if float.is_sign_negative() => format!("({float:?}f)"),
                float => format!("{float:?}f"),
            },
        }
    }

    /// A value's type and name.
    pub(super) fn typed(&self, value: Value) -> String {
        let ty = match self.function.ty(value) {
            Type::Bool => "bool",
            Type::I32 => "unsigned",
            Type::F32 => "float",
        };
        format!("{ty} {}", self.operand(value))
    }

    /// What computes `value`, unless it is a leaf, is carried, or is an atomic store.
    pub(super) fn expression(&mut self, value: Value) -> Option<String> {
        let ty = self.function.ty(value);
        Some(match *self.function.op(value) {
            Op::Unary(op, a) => self.unary(op, ty, &self.operand(a)),
            Op::Binary(op, a, b) => binary(op, &self.operand(a), &self.operand(b)),
            Op::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|it| self.operand(it));
                format!("__builtin_fmaf({a}, {b}, {c})")
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|it| self.operand(it));
                format!("{condition} ? {a} : {b}")
            }
            Op::Load(ref address) => {
                let word = self.or_zero(address, self.word(address));
                match ty {
                    Type::Bool => format!("({word}) != 0u"),
                    Type::I32 => word,
                    Type::F32 => format!("__uint_as_float({word})"),
                }
            }
            Op::Atomic(op, ref address, operand) if op != AtomicOp::Store => {
                let call = self.atomic(op, address, operand);
                self.or_zero(address, call)
            }
            _ => return None,
        })
    }

    fn unary(&mut self, op: UnaryOp, ty: Type, a: &str) -> String {
        let function = match op {
            UnaryOp::Not if ty == Type::Bool => return format!("!{a}"),
            UnaryOp::Not => return format!("~{a}"),
            UnaryOp::FNeg => return format!("-{a}"),
            UnaryOp::SToF => return format!("(float)(int){a}"),
            UnaryOp::UToF => return format!("(float){a}"),
            UnaryOp::LeadingZeros => return format!("__clz((int){a})"),
            UnaryOp::CountOnes => "__popc",
            UnaryOp::ReverseBits => "__brev",
            UnaryOp::FAbs => "__builtin_fabsf",
            UnaryOp::Sqrt => "__builtin_sqrtf",
            UnaryOp::Floor => "__builtin_floorf",
            UnaryOp::Ceil => "__builtin_ceilf",
            UnaryOp::Trunc => "__builtin_truncf",
            UnaryOp::Round => "__builtin_rintf",
            UnaryOp::ToBits => "__float_as_uint",
            UnaryOp::FromBits => "__uint_as_float",
            UnaryOp::FToS => self.helper("to_signed", TO_SIGNED),
            UnaryOp::FToU => self.helper("to_unsigned", TO_UNSIGNED),
        };
        format!("{function}({a})")
    }

    fn helper(&mut self, name: &'static str, definition: &'static str) -> &'static str {
        self.helpers.insert(definition);
        name
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, address: &Address, operand: Value) -> String {
        let is_shared = self.function.memory(address.memory).space == Space::Workgroup;
        let scope =
            if is_shared { "__HIP_MEMORY_SCOPE_WORKGROUP" } else { "__HIP_MEMORY_SCOPE_AGENT" };
        let (at, operand) = (format!("&{}", self.word(address)), self.operand(operand));
        let signed = || format!("(int*){at}, (int){operand}");
        let (name, arguments) = match op {
            AtomicOp::CompareExchange(expected) => {
                let name = self.helper("compare_exchange", COMPARE_EXCHANGE);
                return format!("{name}<{scope}>({at}, {}, {operand})", self.operand(expected));
            }
            AtomicOp::Load => ("load", at),
            AtomicOp::Combine(BinaryOp::Sub) => ("fetch_add", format!("{at}, 0u - {operand}")),
            AtomicOp::Combine(BinaryOp::SMin) => ("fetch_min", signed()),
            AtomicOp::Combine(BinaryOp::SMax) => ("fetch_max", signed()),
            unsigned => (unsigned_atomic(unsigned), format!("{at}, {operand}")),
        };
        format!("__hip_atomic_{name}({arguments}, __ATOMIC_RELAXED, {scope})")
    }

    /// The word at `address`, which may be used only where its [check](Self::check) holds.
    pub(super) fn word(&self, address: &Address) -> String {
        let terms = address.indices.iter().map(|index| {
            let (value, words) = (self.operand(index.value), index.stride / 4);
            match index.bound {
                Bound::Proven(_) if words == 1 => value,
                Bound::Checked(_)
                    if words == 1 && address.indices.len() == 1 && address.offset == 0 =>
                {
                    value
                }
                Bound::Proven(_) => format!("{value} * {words}u"),
                Bound::Clamped(last) => {
                    format!("({value} < {last}u ? {value} : {last}u) * {words}u")
                }
                // Only here can the sum need more than 32 bits.
                Bound::Checked(_) => format!("{value} * {words}ull"),
            }
        });
        let offset = (address.offset > 0 || address.indices.is_empty())
            .then(|| format!("{}u", address.offset / 4));
        let terms: Vec<_> = terms.chain(offset).collect();
        format!("{}[{}]", self.inventory.name(address.memory), terms.join(" + "))
    }

    /// The condition under which `address` is in bounds, if it may not be.
    pub(super) fn check(&self, address: &Address) -> Option<String> {
        let index = address.indices.first()?;
        let Bound::Checked(len) = index.bound else { return None };
        Some(format!("{} < {}", self.operand(index.value), self.operand(len)))
    }

    fn or_zero(&self, address: &Address, read: String) -> String {
        self.check(address).map_or(read.clone(), |check| format!("{check} ? {read} : 0u"))
    }
}

fn unsigned_atomic(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Store => "store",
        AtomicOp::Combine(BinaryOp::Add) => "fetch_add",
        AtomicOp::Combine(BinaryOp::And) => "fetch_and",
        AtomicOp::Combine(BinaryOp::Or) => "fetch_or",
        AtomicOp::Combine(BinaryOp::Xor) => "fetch_xor",
        AtomicOp::Combine(BinaryOp::UMin) => "fetch_min",
        AtomicOp::Combine(BinaryOp::UMax) => "fetch_max",
        _ => "exchange",
    }
}

fn binary(op: BinaryOp, a: &str, b: &str) -> String {
    use BinaryOp::*;
    let symbol = match op {
        FMin => return format!("__builtin_fminf({a}, {b})"),
        FMax => return format!("__builtin_fmaxf({a}, {b})"),
        UMin => return format!("{a} < {b} ? {a} : {b}"),
        UMax => return format!("{a} < {b} ? {b} : {a}"),
        SMin => return format!("(int){a} < (int){b} ? {a} : {b}"),
        SMax => return format!("(int){a} < (int){b} ? {b} : {a}"),
        Add | FAdd => "+",
        Sub | FSub => "-",
        Mul | FMul => "*",
        UDiv | SDiv | FDiv => "/",
        URem | SRem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        UShr | SShr => ">>",
        Eq | FEq => "==",
        ULt | SLt | FLt => "<",
        FLe => "<=",
    };
    let cast = if matches!(op, SDiv | SRem | SShr | SLt) { "(int)" } else { "" };
    format!("{cast}{a} {symbol} {cast}{b}")
}
