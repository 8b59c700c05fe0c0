//! Moves, conversions and comparisons.

use std::cmp::Ordering;

use super::float::ROUNDINGS;
use super::statement::{Operand, Statement, UNKNOWN};
use super::{Body, Fit, Symbol};
use crate::float::{Format, Rounding};
use crate::instruction::Slot;
use crate::types::{Class, Type};
use crate::{Parsed, ensure};

const INTEGER_ROUNDINGS: [(&str, Rounding); 4] = [
    ("rni", Rounding::Nearest),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

// A comparison is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const EQUALITIES: [(&str, u8); 2] = [("eq", EQUAL), ("ne", LESS | GREATER)];
const ORDERS: [(&str, u8); 4] =
    [("lt", LESS), ("le", LESS | EQUAL), ("gt", GREATER), ("ge", GREATER | EQUAL)];
const UNSIGNED_ORDERS: [(&str, u8); 4] =
    [("lo", LESS), ("ls", LESS | EQUAL), ("hi", GREATER), ("hs", GREATER | EQUAL)];
const FLOAT_ORDERS: [(&str, u8); 8] = [
    ("equ", EQUAL | UNORDERED),
    ("neu", LESS | GREATER | UNORDERED),
    ("ltu", LESS | UNORDERED),
    ("leu", LESS | EQUAL | UNORDERED),
    ("gtu", GREATER | UNORDERED),
    ("geu", GREATER | EQUAL | UNORDERED),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

impl<'a> Body<'a> {
    pub(super) fn mov(&mut self, it: &mut Statement<'a>) -> Parsed {
        let of = it.take_type(|of| of.bits != 8 && !(of.is_float() && of.bits == 16))?;
        let part = |count: usize| {
            ensure(of.class == Class::Bits && matches!(count, 2 | 4), "cannot split the type so")?;
            Parsed::Ok(Type { bits: of.bits / count as u32, ..of })
        };
        match (it.operand()?, it.operand()?) {
            (Operand::Vector(parts), whole) => {
                let (part, whole) = (part(parts.len())?, self.source(whole, of, Fit::Exact)?);
                (0..).zip(parts).try_for_each(|(index, to)| {
                    let to = self.destination(to, part, Fit::Exact)?;
                    self.assign(to, &[whole], Box::new(move |a, _, _, _| a >> (index * part.bits)))
                })
            }
            (whole, Operand::Vector(parts)) => {
                let (part, whole) = (part(parts.len())?, self.destination(whole, of, Fit::Exact)?);
                let parts = parts.into_iter().map(|from| self.source(from, part, Fit::Exact));
                let parts = parts.collect::<Parsed<Vec<_>>>()?;
                let push = move |high: u64, low| high << part.bits | part.truncate(low);
                self.assign(whole, &parts, Box::new(move |a, b, c, d| push(push(push(d, c), b), a)))
            }
            (to, from) => {
                let to = self.destination(to, of, Fit::Exact)?;
                let from = self.source_or_address(from, of)?;
                self.assign(to, &[from], Box::new(|a, _, _, _| a))
            }
        }
    }

    /// A source that may also name a variable, and then stands for its address in its own space.
    pub(super) fn source_or_address(&mut self, operand: Operand<'a>, of: Type) -> Parsed<Slot> {
        let (name, offset) = match operand {
            Operand::Name(name) => (name, 0),
            Operand::Offset(name, offset) => (name, offset),
            _ => return self.source(operand, of, Fit::Exact),
        };
        let Ok(Symbol::Variable { address, .. }) = self.symbol(name) else {
            return self.source(operand, of, Fit::Exact);
        };
        ensure(!of.is_float() && of.truncate(address) == address, "the address does not fit")?;
        Ok(self.literal(address.wrapping_add(offset)))
    }

    pub(super) fn convert(&mut self, it: &mut Statement<'a>) -> Parsed {
        let is_number = |of: Type| of.is_integer() || of.is_float();
        let (to, from) = (it.take_type(is_number)?, it.take_type(is_number)?);
        let saturates = it.flag("sat");
        if to.is_integer() && from.is_integer() {
            return self.compute(it, to, &[from], move |a, _, _, _| {
                let value = from.value(a);
                if saturates { to.saturate(value) } else { to.value(value as u64) as u64 }
            });
        }
        let is_single = |of: Type| of.is_float() && of.bits == 32;
        let flushes = (is_single(to) || is_single(from)) && it.flag("ftz");
        let format =
            |of: Type| Format { flushes: flushes && of.bits == 32, ..Format::plain(of.bits) };
        let (input, mut output) = (format(from), Format { saturates, ..format(to) });
        if to.is_integer() {
            let rounding = it.choose(&INTEGER_ROUNDINGS).ok_or(UNKNOWN)?;
            let nan = if from.bits == 64 || to.bits == 64 { 1 << (to.bits - 1) } else { 0 };
            return self.compute(it, to, &[from], move |a, _, _, _| {
                let value = rounding.to_integer(input.read(a));
                if value.is_nan() { nan } else { to.saturate(value as i128) }
            });
        }
        if from.is_integer() || to.bits < from.bits {
            output.rounding = it.choose(&ROUNDINGS).ok_or(UNKNOWN)?;
            ensure(to.bits < 64 || output.rounding == Rounding::Nearest, UNKNOWN)?;
        }
        let whole = if to == from { it.choose(&INTEGER_ROUNDINGS) } else { None };
        self.compute(it, to, &[from], move |a, _, _, _| {
            let value = if from.is_float() { input.read(a) } else { output.integer(from.value(a)) };
            output.write(whole.map_or(value, |rounding| rounding.to_integer(value)))
        })
    }

    pub(super) fn compare(&mut self, it: &mut Statement<'a>) -> Parsed {
        let of = it.take_type(|of| of.bits >= 16)?;
        let comparisons = match of.class {
            Class::Signed => [&EQUALITIES[..], &ORDERS].concat(),
            Class::Unsigned => [&EQUALITIES[..], &ORDERS, &UNSIGNED_ORDERS].concat(),
            Class::Float => [&EQUALITIES[..], &ORDERS, &FLOAT_ORDERS].concat(),
            Class::Bits | Class::Predicate => EQUALITIES.into(),
        };
        let holds_for = it.choose(&comparisons).ok_or(UNKNOWN)?;
        let format = Format { flushes: of.is_float() && it.flag("ftz"), ..Format::plain(of.bits) };
        // Truth tables, indexed by the comparison plus twice the third input, if there is one.
        let combination = it.choose(&[("and", 0b1000u64), ("or", 0b1110), ("xor", 0b0110)]);
        let inputs = &[of, of, Type::PREDICATE][..if combination.is_some() { 3 } else { 2 }];
        let table = combination.unwrap_or(0b1110);
        self.compute(it, Type::PREDICATE, inputs, move |a, b, c, _| {
            let order = if of.is_float() {
                format.read(a).partial_cmp(&format.read(b))
            } else {
                Some(of.value(a).cmp(&of.value(b)))
            };
            let outcome = match order {
                Some(Ordering::Less) => LESS,
                Some(Ordering::Equal) => EQUAL,
                Some(Ordering::Greater) => GREATER,
                None => UNORDERED,
            };
            table >> (u64::from(holds_for & outcome != 0) | (c & 1) << 1)
        })
    }
}
