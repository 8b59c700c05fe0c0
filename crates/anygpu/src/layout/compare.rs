//! Whether a Rust type fits a WGSL type.

use std::ptr;
use std::sync::OnceLock;

use anygpu_compiler::types::{Scalar, SequenceKind, Type};

use super::host_type::HostType;
use super::shape::{Shape, WORD};
use crate::error::ArgumentProblem;

/// What a Rust type stands for in an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// All of the parameter.
    Value,
    /// Each element of a buffer.
    Element,
}

/// Remembers the first Rust type that matched a parameter in each role, so that a warm launch only
/// compares an address.
#[derive(Default)]
pub(crate) struct TypeCache([OnceLock<&'static HostType>; 2]);

/// The first place where two types differ, for people to read.
type Comparison = Result<(), String>;

impl TypeCache {
    /// Whether [`check`](Self::check) has already passed this.
    #[inline]
    pub(crate) fn is_known(&self, host: &HostType, role: Role) -> bool {
        // The compiler may emit one type's `HostType` at several addresses.
        self.0[role as usize]
            .get()
            .is_some_and(|&known| ptr::eq(known, host) || known.id == host.id)
    }

    pub(crate) fn check(
        &self,
        host: &'static HostType,
        role: Role,
        ty: &Type,
    ) -> Result<(), ArgumentProblem> {
        let shape = host.shape;
        let comparison = match role {
            Role::Value => same_scalars(shape, ty),
            Role::Element if ty.tail().is_none() && same_scalars(shape, ty).is_ok() => Ok(()),
            Role::Element => tiles(shape, ty),
        };
        comparison.map_err(|difference| ArgumentProblem::Type {
            expected: ty.to_string(),
            given: (host.name)(),
            difference,
        })?;
        self.0[role as usize].get_or_init(|| host);
        Ok(())
    }
}

/// Whether copies of `host`, end to end, make up `ty`.
fn tiles(host: Shape, ty: &Type) -> Comparison {
    if ty.tail().is_none() && host.size == ty.stride() && same_scalars(host, ty).is_ok() {
        return Ok(());
    }
    match ty {
        Type::Sequence(array) if array.kind == SequenceKind::Array => tiles(host, &array.element),
        Type::Struct(record) if ty.tail().is_some() || wraps_one_member(ty) => {
            record.members.iter().try_for_each(|member| {
                let (name, offset) = (&member.name, member.offset);
                tiles(host, &member.ty).map_err(|why| format!("in `{name}`, {why}"))?;
                match offset.checked_rem(host.size) {
                    Some(0) => Ok(()),
                    _ => Err(format!("`{name}` starts at byte {offset}, inside an element")),
                }
            })
        }
        _ if host.is_packable() && only_words(ty).is_ok() => Ok(()),
        _ if host.size == ty.stride() => same_scalars(host, ty),
        _ if host.is_packable() && host.has_small_integer() => only_words(ty),
        _ => Err(format!("each {ty} takes {} bytes, not {}", ty.stride(), host.size)),
    }
}

fn wraps_one_member(ty: &Type) -> bool {
    ty.part(1).is_none() && ty.part(0).is_some_and(|(_, only)| only.stride() == ty.stride())
}

/// Whether `ty` is nothing but words that small scalars can be packed into.
fn only_words(ty: &Type) -> Comparison {
    let refuse = |what| {
        Err(format!("8-bit and 16-bit elements are packed only into u32 or i32, not into {what}"))
    };
    match ty.scalars().find(|(_, scalar)| !is_word(*scalar)) {
        Some((_, other)) => refuse(other.to_string()),
        None if ty.scalar_count() * WORD == ty.stride() => Ok(()),
        None => refuse(format!("the padding of {ty}")),
    }
}

fn is_word(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I32 | Scalar::U32)
}

/// Whether `host` has each scalar of `ty`, and others only where `ty` has padding.
fn same_scalars(host: Shape, ty: &Type) -> Comparison {
    let mut given = host.scalars();
    for (offset, expected) in ty.meaningful_scalars() {
        match given.find(|(at, _)| *at >= offset) {
            Some(found) if found == (offset, expected) => {}
            Some((at, first)) if at == offset && is_word(expected) && first.size() < WORD => {
                fill_word(offset, first, &mut given)?;
            }
            Some((at, found)) if at == offset => {
                return Err(format!("byte {offset} should hold {expected}, and holds {found}"));
            }
            _ => return Err(format!("byte {offset} should hold {expected}, and holds nothing")),
        }
    }
    match given.find(|(at, _)| *at >= ty.stride()) {
        Some((at, extra)) => Err(format!("the {extra} at byte {at} is past the end of {ty}")),
        None => Ok(()),
    }
}

/// Takes the scalars that fill the rest of the word which `first` starts at `offset`.
fn fill_word(
    offset: u64,
    first: Scalar,
    rest: &mut impl Iterator<Item = (u64, Scalar)>,
) -> Comparison {
    let mut filled = first.size();
    while filled < WORD {
        match rest.next() {
            Some((at, next)) if at == offset + filled && filled + next.size() <= WORD => {
                filled += next.size();
            }
            _ => {
                return Err(format!(
                    "only {filled} byte(s) of the word at byte {offset} are filled"
                ));
            }
        }
    }
    Ok(())
}
